"""Runs AWS's tools, each in an environment of its own, and reads what `sam build` made."""

import copy
import json
import re
import subprocess
from functools import cache
from pathlib import Path

import yaml

from specwire.stack.layer import write_layer
from tests.support.needs import ROOT, program

SAM = "aws-sam-cli==1.170.0"
# The runtime that Lambda's own Python images start.
RUNTIME_CLIENT = "awslambdaric==4.2.3"
BUCKET = "result-files"  # CloudFormation would choose the name


def run(*command, **options):
    """The command's standard output. A failure shows both of its streams."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sam_command(*arguments):
    return [program("uvx"), "--quiet", "--from", SAM, "sam", *map(str, arguments)]


def sam(*arguments, **options):
    return run(*sam_command(*arguments), **options)


def python_with(*requirements, version=None):
    """An interpreter that has only these packages. uv keeps it in its cache."""
    first, *others = requirements
    options = [f"--with={each}" for each in others] + ([f"--python={version}"] if version else [])
    script = "import sys; print(sys.executable)"
    return run(program("uvx"), "--quiet", *options, "--from", first, "python", "-c", script).strip()


@cache
def lambda_python():
    return python_with(RUNTIME_CLIENT, version="3.13")


@cache
def emulator():
    """AWS's Runtime Interface Emulator, which `sam local invoke` runs inside its container."""
    script = "import samcli; print(samcli.__path__[0])"
    return Path(run(python_with(SAM), "-c", script).strip(), "local/rapid/aws-lambda-rie-x86_64")


def sam_build(project, folder):
    sam("build", "--build-dir", folder / "build", cwd=project)
    return Built(folder / "build")


def resources_of(project):
    """Those of a project's template, as SAM reads them."""
    script = (
        "import json, samcli.yamlhelper as yaml;"
        "print(json.dumps(yaml.yaml_parse(open('template.yaml', encoding='utf-8').read())))"
    )
    return json.loads(run(python_with(SAM), "-c", script, cwd=project))["Resources"]


class Built:
    """A build folder, with its template's values as a stack of this name would resolve them."""

    def __init__(self, folder, stack="test", **parameters):
        self.folder = folder
        self.template = yaml.load((folder / "template.yaml").read_bytes(), yaml.CSafeLoader)
        self._values = {name: each["Default"] for name, each in self.template["Parameters"].items()}
        self._values |= {"AWS::StackName": stack, "AWS::Region": "us-east-1", **parameters}
        self._values["AWS::NoValue"], self._values["ResultFiles"] = None, BUCKET

    def having(self, **parameters):
        other = copy.copy(self)
        other._values = self._values | parameters
        return other

    def around(self, project, folder, *logical_ids):
        """This build with another project's layer, and some of its resources. It saves a build."""
        other = self.having(BaseUrls="")
        other.folder, other.template = folder, copy.deepcopy(self.template)
        write_layer(project, folder / "CoreLayer/python")
        for place in ["", "CoreLayer", "CoreLayer/python"]:
            for each in (self.folder / place).iterdir():
                if not (link := folder / place / each.name).exists() and each.suffix != ".opt":
                    link.symlink_to(each)
        resources = resources_of(project) if logical_ids else {}
        for name in logical_ids:
            other.template["Resources"][name] = resources[name]
            if code := resources[name]["Properties"].get("CodeUri"):
                resources[name]["Properties"]["CodeUri"] = str(ROOT / code)
        return other

    def properties(self, logical_id):
        return self._resolve(self.template["Resources"][logical_id]["Properties"])

    def creates(self, logical_id):
        return self._resolve({"Condition": self.template["Resources"][logical_id]["Condition"]})

    def output(self, name):
        return self._resolve(self.template["Outputs"][name]["Value"])

    def refusals(self):
        """What the template's Rules say against the parameters."""
        return [
            assertion["AssertDescription"]
            for rule in self.template["Rules"].values()
            for assertion in rule["Assertions"]
            if self._resolve(rule["RuleCondition"]) and not self._resolve(assertion["Assert"])
        ]

    def functions(self):
        """Each function's logical id, by its deployed name."""
        return {
            self._resolve(resource["Properties"]["FunctionName"]): logical_id
            for logical_id, resource in self.template["Resources"].items()
            if resource["Type"] == "AWS::Serverless::Function"
        }

    def function(self, logical_id):
        shared = self._resolve(self.template["Globals"]["Function"])
        own = self.properties(logical_id)
        variables = shared["Environment"]["Variables"] | own.get("Environment", {}).get(
            "Variables", {}
        )
        return (
            shared
            | own
            | {"Variables": variables, "Layers": shared["Layers"] + own.get("Layers", [])}
        )

    def _resolve(self, value):
        match value:
            case {"Ref": name}:
                return self._values.get(name, name)
            case {"Fn::GetAtt": [name, attribute]}:
                return f"{name}.{attribute}"
            case {"Fn::Sub": [text, values]}:
                return self.having(**self._resolve(values))._resolve({"Fn::Sub": text})
            case {"Fn::Sub": text}:
                return re.sub(r"\$\{(.+?)\}", lambda at: self._values.get(at[1], at[1]), text)
            case {"Fn::FindInMap": keys}:
                name, row, column = self._resolve(keys)
                return self.template["Mappings"][name][row][column]
            case {"Fn::If": [name, yes, no]}:
                return self._resolve(yes if self._resolve({"Condition": name}) else no)
            case {"Condition": str(name)}:
                return self._resolve(self.template["Conditions"][name])
            case {"Fn::Equals": [left, right]}:
                return str(self._resolve(left)) == str(self._resolve(right))
            case {"Fn::Not": [term]}:
                return not self._resolve(term)
            case {"Fn::And": terms}:
                return all(self._resolve(terms))
            case {"Fn::Or": terms}:
                return any(self._resolve(terms))
            case {"Fn::EachMemberEquals": [members, text]}:
                return all(member == text for member in self._resolve(members) or [""])
            case {"Fn::Join": [separator, items]}:
                return separator.join(self._resolve(items))
            case dict():
                resolved = {key: self._resolve(each) for key, each in value.items()}
                return {key: each for key, each in resolved.items() if each is not None}
            case list():
                return [self._resolve(each) for each in value]
        return value

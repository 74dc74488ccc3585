import json
import re

import pytest

from specwire.core.errors import SettingsError
from tests.support.apis import compile_file, document, op

YAML = """\
openapi: 3.0.3
x-common: &common {in: query, required: true}
paths:
  /shifts:
    get:
      operationId: listShifts
      summary: 排班
      parameters:
        - <<: *common
          name: at
          schema:
            enum: [18:00, NO, on, 2024-01-01, 010, 0x1F, 1e3, 1_000, "7", !!str 8, True, ~, .inf]
      responses:
        200: {content: {application/json: {schema: {type: object}}}}
"""


def write(folder, name, content):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_yaml_is_read_as_version_1_2(tmp_path):
    compiled = compile_file(write(tmp_path, "a.yaml", YAML))
    parameters = compiled.tools[0].parameters
    assert parameters["required"] == ["at"]
    enforced = compiled.plans["listShifts"]["arguments"]["properties"]
    assert json.dumps(enforced["at"]["enum"]) == json.dumps(
        [
            "18:00",
            "NO",
            "on",
            "2024-01-01",
            "010",
            31,
            1000.0,
            "1_000",
            "7",
            "8",
            True,
            None,
            ".inf",
        ]
    )
    assert list(compiled.plans["listShifts"]["responses"]) == ["200"]


def test_a_code_with_a_leading_zero_keeps_it_unless_it_is_declared_a_number(tmp_path):
    def enforced(schema):
        compiled = compile_file(write(tmp_path, "a.yaml", re.sub(r"enum: .*", schema, YAML)))
        return compiled.plans["listShifts"]["arguments"]["properties"]["at"]

    # PyYAML writes the texts "07" and "08" so, since only the first looks octal.
    assert enforced("{type: string, enum: ['07', 08]}")["enum"] == ["07", "08"]
    numbers = {"type": "integer", "enum": [7, 8], "minimum": 1}
    assert enforced("{type: integer, enum: [07, 08], minimum: 01}") == numbers


def test_a_value_that_is_declared_a_string_stays_as_it_is_written(tmp_path):
    text = """\
openapi: 3.1.0
servers: [{url: "http://127.0.0.1:9/v{version}", variables: {version: {default: 2.10}}}]
x-versions: &versions [1.10, 1.1, 12E4, +86, 0x1F, True, null]
paths:
  /a:
    get:
      operationId: it
      parameters:
        - {name: a, in: query, schema: {enum: *versions, default: 1.10, type: [string, "null"]}}
        - {name: b, in: query, schema: {type: string, const: 1.10}}
        - {name: c, in: query, schema: {type: array, items: {type: string}, default: [1.10]}}
        - {name: d, in: query, required: true, example: 1.10, schema: {type: string}}
        - {name: e, in: query, schema: {type: number, default: 1.10}}
"""
    compiled = compile_file(write(tmp_path, "a.yaml", text), base_url=None)
    plan, shown = compiled.plans["it"], compiled.tools[0].parameters["properties"]
    enforced = plan["arguments"]["properties"]

    assert enforced["a"]["enum"] == ["1.10", "1.1", "12E4", "+86", "0x1F", "True", None]
    assert enforced["b"]["const"] == compiled.tools[0].check["arguments"]["d"] == "1.10"
    assert [shown[name]["default"] for name in "ace"] == ["1.10", ["1.10"], 1.1]
    assert "/v2.10" in json.dumps(plan)


JSON = json.dumps(document({"GET /a": op()}), indent="\t")


@pytest.mark.parametrize(
    ("name", "text"),
    [("A.JSON", JSON), ("api-docs", JSON), ("A.YML", YAML), ("api-docs", YAML)],
    ids=range(4),
)
def test_a_file_as_windows_saves_it_gives_the_same_tools(tmp_path, text, name):
    saved = write(tmp_path, name, "\ufeff\r\n" + text.replace("\n", "\r\n") + "\r\n\r\n")
    assert compile_file(saved).tools == compile_file(write(tmp_path, "clean", text)).tools


def laughs():
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["openapi: 3.1.0", "a0: &a0 [x]", *lines])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"openapi": "3.1.0",\n\n "paths": }', "line 3, column 11: not valid JSON"),
        ("openapi: 3.1.0\npaths:\n  a: b: c\n", "line 3: not valid YAML"),
        ("openapi: 3.1.0\na: \x01\n", "line 2: not valid YAML"),
        ("openapi: 3.1.0\n---\nb: 1\n", "line 2: a second YAML document"),
        ("openapi: 3.1.0\na: &a [*a]\n", "line 2: *a names no finished anchor"),
        ("openapi: 3.1.0\na: {{name}}\n", "line 2: a key must be text"),
        ("openapi: 3.1.0\ntitle: 氢".encode("gbk"), "line 2: the file is not UTF-8"),
        ("", "line 1: this is not an OpenAPI document"),
        ("<html>Log in</html>", "line 1: this is not an OpenAPI document"),
        ('{"name": "package"}', "line 1: this is not an OpenAPI document"),
        ("openapi: 4.0.0", "version 4.0.0 is not"),
        ("openapi: 3.1.0\npaths: [a]", '"paths" must be an object'),
        ("openapi: 3.1.0", "the document has no operation"),
        ("[" * 101 + "]" * 101, "it nests more than 100 levels"),
        ("[" * 100_000, "it nests more than 100 levels"),
        ("a: " + "[" * 101 + "]" * 101, "line 1: it nests more than 100 levels"),
        (laughs(), "line 8: its aliases expand to more than 1,000,000 values"),
        (f"a: &a {'x' * 64_000}\nb: [{'*a, ' * 1001}]", "line 2: its aliases expand"),
        ("openapi: 3.1.0".encode("utf-16"), "line 1: the file is not UTF-8"),
    ],
    ids=range(19),
)
def test_a_bad_file_gets_a_message_with_the_place(tmp_path, content, message):
    path = write(tmp_path, "api", content)
    with pytest.raises(SettingsError) as raised:
        compile_file(path)
    assert str(raised.value).startswith(f"{path}: {message}")


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="No such file"):
        compile_file(tmp_path / "a.json")
    with (tmp_path / "a.json").open("wb") as file:
        file.truncate(64_000_001)
    with pytest.raises(SettingsError, match="larger than 64 MB"):
        compile_file(tmp_path / "a.json")


@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_a_repeated_key_is_reported(tmp_path, name):
    text = '{"openapi": "3.1.0", "paths": {"/a": {"get": {}}, "/a": {"put": {}}}}'
    assert 'the key "/a" is repeated' in compile_file(write(tmp_path, name, text)).report[0].text


def test_each_relative_ref_starts_from_the_file_that_holds_it(tmp_path):
    write(
        tmp_path,
        "paths/pets.yaml",
        "post:\n  operationId: addPet\n  requestBody:\n    required: true\n    content:\n"
        "      application/json: {schema: {$ref: '../my%20schemas/pet.json#/Pet'}}",
    )
    pet = {
        "tag": {"$ref": "#/Tag"},
        "age": {"$ref": "../main.yaml#/x-a~1b"},
        "mate": {"$ref": "#/Pet"},
    }
    schemas = {"Pet": {"properties": pet}, "Tag": {"type": "string"}}
    write(tmp_path, "my schemas/pet.json", json.dumps(schemas))
    main = "openapi: 3.1.0\nx-a/b: {type: integer}\npaths:\n  /pets: {$ref: paths/pets.yaml}"
    shown = compile_file(write(tmp_path, "main.yaml", main)).tools[0].parameters["properties"]
    assert {name: each["type"] for name, each in shown.items()} == {
        "tag": "string",
        "age": "integer",
        "mate": "object",
    }

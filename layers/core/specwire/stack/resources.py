"""Renders the generated CloudFormation resources.

Only names go in, and settings and the compiler hold those to letters, digits, _ and -. No text
from an OpenAPI document does, so none can be read as `${…}` or `{{resolve:…}}`.
"""

import math
import zlib
from collections.abc import Iterable
from textwrap import indent

from specwire.core.deadlines import FUNCTION_SPARE_SECONDS
from specwire.core.hosting import OPTIONAL_SECRETS
from specwire.settings import Settings
from specwire.stack.functions import LambdaFunction
from specwire.stack.policies import invoking, statements

GENERATED_KEYS = "GENERATED_KEYS"

_KEYS = """\
Type: AWS::SecretsManager::Secret
Properties:
  Name: !Sub ${AWS::StackName}/%(name)s
  Description: The router's bearer keys, by caller
  GenerateSecretString:
    SecretStringTemplate: "{}"
    GenerateStringKey: default
    PasswordLength: 48
    ExcludePunctuation: true
"""

_ROUTER_SECRETS = """\
Type: AWS::IAM::Policy
%sProperties:
  PolicyName: secrets
  Roles: [!Ref RouterRole]
  PolicyDocument:
    Version: "2012-10-17"
    Statement:
"""

_LOGS = """\
Type: AWS::Logs::LogGroup
Properties:
  LogGroupName: !Sub /specwire/${AWS::StackName}/%(log_group)s
  RetentionInDays: !Ref LogRetentionDays
"""

_ROLE = """\
Type: AWS::IAM::Role
Properties:
  AssumeRolePolicyDocument:
    Version: "2012-10-17"
    Statement:
      - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
  ManagedPolicyArns:
    - !If
      - Traced
      - !Sub arn:${AWS::Partition}:iam::aws:policy/AWSXRayDaemonWriteAccess
      - !Ref AWS::NoValue
%(vpc_access)s  Policies:
    - PolicyName: run
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
            Resource: !GetAtt %(logical_id)sLogs.Arn
"""

_VPC_ACCESS = """\
    - !If
      - InVpc
      - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
      - !Ref AWS::NoValue
"""

_FUNCTION = """\
Type: AWS::Serverless::Function
%(depends_on)sProperties:
  FunctionName: !Sub ${AWS::StackName}_%(name)s
  CodeUri: %(code)s
  Timeout: %(timeout)d
  Role: !GetAtt %(logical_id)sRole.Arn
  LoggingConfig: {LogGroup: !Ref %(logical_id)sLogs}
  Environment: {Variables: {%(variable)s: "%(value)s"}}
  VpcConfig: !If
    - InVpc
    - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
    - !Ref AWS::NoValue
"""

# The router's code again, for what outlasts a request. No endpoint limits its time.
_CHANNELS = """\
Type: AWS::Serverless::Function
Properties:
  FunctionName: !Sub ${AWS::StackName}_channels
  CodeUri: functions/router
  Layers: [!If [OnArm, !Ref EngineLayerArm, !Ref EngineLayer]]
  MemorySize: 1024
  Timeout: 660
  Role: !GetAtt RouterRole.Arn
  LoggingConfig: {LogGroup: !Ref RouterLogs}
  Environment:
    Variables:
      SPECWIRE_ENDPOINT: channels
      SPECWIRE_TABLE: !Ref StateTable
      SPECWIRE_BUCKET: !Ref ResultFiles
      OTEL_SERVICE_NAME: !Ref AWS::StackName
      OTEL_EXPORTER_OTLP_ENDPOINT: !Ref TracesEndpoint
      OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: !Ref TracesContent
"""
_ALARM = """\
Type: AWS::CloudWatch::Alarm
Properties:
  AlarmDescription: !Sub >-
    %s To see why, run:
    aws logs tail ${%sLogs} --region ${AWS::Region} --since 1d
  Namespace: AWS/Lambda
  MetricName: %s
  Dimensions: [{Name: FunctionName, Value: !Ref %sFunction}]
  Statistic: Sum
  Period: 300
  EvaluationPeriods: 1
  ComparisonOperator: GreaterThanThreshold
  Threshold: 0
  TreatMissingData: notBreaching
  AlarmActions: [!Ref AlarmTopic]
"""
# The layer's Makefile knows it by the end of its logical id.
_DEPENDENCIES = """\
Type: AWS::Serverless::LayerVersion
Condition: %(condition)s
Properties:
  LayerName: !Sub ${AWS::StackName}_%(name)s_%(machine)s
  ContentUri: layers/core
  CompatibleRuntimes: [python3.13]
  CompatibleArchitectures: [%(machine)s]
Metadata: {BuildMethod: makefile, BuildArchitecture: %(machine)s, WorkingDirectory: .}
"""

# Lambda's control plane takes 15 requests a second, and CloudFormation starts all that it can at
# once. So the functions stand in this many queues, each waiting for the one before it.
_QUEUES = 8


def generated_keys(settings: Settings) -> str | None:
    """The secret that closes the URL, when the settings say nothing of who may call."""
    access = settings.access
    return None if access.keys_secret or access.oidc or access.anonymous else GENERATED_KEYS


def generated_resources(settings: Settings, functions: Iterable[LambdaFunction]) -> dict[str, str]:
    """Each resource's YAML, by logical id."""
    keys = generated_keys(settings)
    resources = {"GeneratedKeys": _KEYS % {"name": keys}} if keys else {}
    last_in_queue: dict[int, str] = {}
    for function in {function.logical_id: function for function in functions}.values():
        hosting, (variable, value) = function.hosting, function.serves
        # The name picks the queue, so that adding a tool changes only one other function's lines.
        queue = zlib.crc32(function.logical_id.encode()) % _QUEUES
        previous, last_in_queue[queue] = last_in_queue.get(queue), function.logical_id
        values = vars(hosting) | {
            "logical_id": function.hosting_id,
            "name": function.name,
            "timeout": math.ceil(hosting.seconds) + FUNCTION_SPARE_SECONDS,
            "variable": variable,
            "value": value,
            "vpc_access": _VPC_ACCESS,
            "depends_on": f"DependsOn: {previous}\n" if previous else "",
        }
        allowed = statements(settings, hosting.secrets, hosting.models, hosting.grants)
        resources[f"{function.hosting_id}Logs"] = _LOGS % values
        resources[f"{function.hosting_id}Role"] = _ROLE % values + indent(allowed, " " * 10)
        resources[function.logical_id] = _FUNCTION % values
        if hosting.megabytes:
            resources[function.logical_id] += f"  MemorySize: {hosting.megabytes}\n"
        if hosting.dependencies:
            x86, arm = f"{function.hosting_id}Dependencies", f"{function.hosting_id}DependenciesArm"
            for layer, condition, machine in [(x86, "OnX86", "x86_64"), (arm, "OnArm", "arm64")]:
                choice = {"name": hosting.name, "condition": condition, "machine": machine}
                resources[layer] = _DEPENDENCIES % choice
            resources[function.logical_id] += f"  Layers: [!If [OnArm, !Ref {arm}, !Ref {x86}]]\n"
    if settings.channels.in_use:
        resources["ChannelsFunction"] = _CHANNELS
        for metric, cause in [("Errors", "crashed or timed out"), ("Throttles", "was throttled")]:
            told = f"A question in a chat may have no answer, since its function {cause}."
            resources[f"Channels{metric}Alarm"] = _ALARM % (told, "Router", metric, "Channels")
    if any(report.schedule for report in settings.reports.values()):
        from specwire.stack.reports import report_resources, report_statements

        values = {"logical_id": "Reports", "log_group": "reports", "vpc_access": ""}
        resources["ReportsLogs"] = _LOGS % values
        resources["ReportsRole"] = _ROLE % values + indent(report_statements(settings), " " * 10)
        resources |= report_resources(settings)
        told = "A report failed, was partial or was not posted."
        resources["ReportsFailedAlarm"] = _ALARM % (told, "Reports", "Errors", "Reports")
    resources["RouterSecrets"] = _router_policy(settings, sorted(last_in_queue.values()))
    return resources


def _router_policy(settings: Settings, last_functions: list[str]) -> str:
    """It comes after every tool function, so the template can wait for them all through it."""
    keys = generated_keys(settings) or settings.access.keys_secret
    secrets = [keys, *settings.model_secrets(), *settings.channels.secrets, *OPTIONAL_SECRETS]
    grants = [invoking("channels")] if settings.channels.in_use else []
    allowed = statements(settings, filter(None, secrets), settings.model_chain().values(), grants)
    waits = "".join(f"  - {name}\n" for name in last_functions)
    return _ROUTER_SECRETS % (waits and f"DependsOn:\n{waits}") + indent(allowed, " " * 6)

"""Checks a project's reports, and renders the resources that run them on their schedules."""

from collections.abc import Mapping
from datetime import date

from specwire.core.errors import SettingsError, ToolError
from specwire.core.tools import Tool
from specwire.frontends.reports.delivery import KEY_PREFIX
from specwire.frontends.reports.editions import report_caller
from specwire.settings import Settings
from specwire.stack.functions import logical_id
from specwire.stack.policies import invoking, statements
from specwire.tools.answers.parameters import values_for

# Not the router: behind API Gateway it has 29 s, and a report needs no model and no write.
_FUNCTION = """\
Type: AWS::Serverless::Function
DependsOn: RouterSecrets
Properties:
  FunctionName: !Sub ${AWS::StackName}_reports
  CodeUri: functions/reports
  Layers: [!If [OnArm, !Ref EngineLayerArm, !Ref EngineLayer]]
  MemorySize: 1024
  Timeout: 900
  Role: !GetAtt ReportsRole.Arn
  LoggingConfig: {LogGroup: !Ref ReportsLogs}
  Environment: {Variables: {SPECWIRE_TABLE: !Ref StateTable}}
"""

_STATE = """\
- Effect: Allow
  Action: ["dynamodb:GetItem", "dynamodb:PutItem"]
  Resource: !GetAtt StateTable.Arn
  Condition: {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": ["%s*"]}}
"""

_SCHEDULER_ROLE = """\
Type: AWS::IAM::Role
Properties:
  AssumeRolePolicyDocument:
    Version: "2012-10-17"
    Statement:
      - Effect: Allow
        Action: sts:AssumeRole
        Principal: {Service: scheduler.amazonaws.com}
        Condition: {StringEquals: {"aws:SourceAccount": !Ref AWS::AccountId}}
  Policies:
    - PolicyName: invoke
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt ReportsFunction.Arn}
"""

# It has no name, since names are shared by all the stacks of a region.
_SCHEDULE = """\
Type: AWS::Scheduler::Schedule
Properties:
  Description: !Sub The report %(name)s of ${AWS::StackName}
  ScheduleExpression: "%(schedule)s"
  ScheduleExpressionTimezone: "%(zone)s"
  FlexibleTimeWindow: {Mode: "OFF"}
  Target:
    Arn: !GetAtt ReportsFunction.Arn
    RoleArn: !GetAtt ReportsSchedulerRole.Arn
    Input: '{"report": "%(name)s", "due": "<aws.scheduler.scheduled-time>"}'
"""


def check_reports(settings: Settings, tools: Mapping[str, Tool]) -> None:
    """Refuses now what would fail on Monday morning. Raises SettingsError."""
    for name in settings.reports:
        try:
            _check(settings, name, tools)
        except ToolError as error:
            raise SettingsError(f"[reports.{name}]: {error}") from None


def _check(settings: Settings, name: str, tools: Mapping[str, Tool]) -> None:
    report = settings.reports[name]
    if (answer := settings.answers.get(report.answer)) is None:
        raise ToolError(f"the settings have no [answers.{report.answer}]")
    values_for(answer.parameters, report.arguments, date(2000, 1, 1))
    for call in answer.calls:
        tool = tools.get(call.name) or tools.get(str(call.arguments.get("tool")))
        if tool and tool.forward_token:
            raise ToolError(f"{tool.name} needs a signed-in user's token, and a report has none")
    for channel, _ in report.chats:
        if channel not in settings.channels.in_use:
            raise ToolError(f"the settings have no [channels.{channel}]")
        if not report_caller(settings, name, channel).may_use(tools[report.answer]):
            raise ToolError(
                f"{report.user} may not use the tools of {report.answer}. "
                f"Add the address to their group in `groups` of [channels.{channel}]"
            )


def report_statements(settings: Settings) -> str:
    """What the function's role may do."""
    chats = [chat for each in settings.reports.values() for chat in each.chats]
    secrets = [settings.channels.in_use[channel].secret for channel, _ in chats]
    grants = [invoking("read_*", "api_*", "sql_*")]
    return _STATE % KEY_PREFIX + statements(settings, secrets, (), grants)


def report_resources(settings: Settings) -> dict[str, str]:
    """Each resource's YAML, by logical id, apart from the function's role, log group and alarm."""
    resources = {"ReportsFunction": _FUNCTION, "ReportsSchedulerRole": _SCHEDULER_ROLE}
    for name, report in settings.reports.items():
        if report.schedule:
            values = {"name": name, "schedule": report.schedule, "zone": settings.chat.timezone}
            resources[logical_id(name, "Schedule")] = _SCHEDULE % values
    return resources

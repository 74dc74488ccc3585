"""The grants that let a function use its Bedrock models, and no others."""

import re
from collections.abc import Iterable

from specwire.core.hosting import Grant
from specwire.settings import ModelSettings

# A cross-region inference profile's id is its model's id, after the name of an area.
_PROFILE = re.compile(r"(?P<area>[a-z]{2}|apac|us-gov|global)\.(?P<model>[\w-]+\..+)")
_BEDROCK = "arn:${AWS::Partition}:bedrock"
_INVOKE = "bedrock:InvokeModelWithResponseStream"


def bedrock_grants(models: Iterable[ModelSettings]) -> list[Grant]:
    """Empty if no model is reached with the role."""
    signed = [model for model in models if model.signs_with_role]
    grants = [grant for model in signed for grant in _grants(model)]
    return grants + [Grant(_INVOKE, (_project(model),)) for model in signed]


def _project(model: ModelSettings) -> str:
    """Every request runs in a project, and needs the same permission on it."""
    project = str(model.extra.get("projectIdentifier", "default"))
    if project.startswith("arn:"):
        return project
    region = model.bedrock_region or "${AWS::Region}"
    return f"{_BEDROCK}:{region}:${{AWS::AccountId}}:project/{project}"


def _grants(model: ModelSettings) -> list[Grant]:
    arn = _arn(model)
    kind, _, identifier = arn.partition("/")
    if not kind.endswith("inference-profile"):
        return [Grant(_INVOKE, (arn,))]
    # A profile passes a request on to its model in any of several regions, so that needs a grant
    # too. An application profile's ARN does not say which model: the condition is then the limit.
    profile = _PROFILE.fullmatch(identifier)
    regions = ["*", ""] if profile and profile["area"] == "global" else ["*"]
    target = profile["model"] if profile else "*"
    targets = tuple(f"{_BEDROCK}:{region}::foundation-model/{target}" for region in regions)
    only_through = (("bedrock:InferenceProfileArn", arn),)
    return [Grant(_INVOKE, (arn,)), Grant(_INVOKE, targets, only_through)]


def _arn(model: ModelSettings) -> str:
    if model.name.startswith("arn:"):
        return model.name
    region = model.bedrock_region or "${AWS::Region}"
    if _PROFILE.fullmatch(model.name):
        return f"{_BEDROCK}:{region}:${{AWS::AccountId}}:inference-profile/{model.name}"
    return f"{_BEDROCK}:{region}::foundation-model/{model.name}"

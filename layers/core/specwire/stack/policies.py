"""Renders the IAM statements of a generated role."""

from collections.abc import Collection, Iterable

from specwire.core.hosting import Grant
from specwire.settings import ModelSettings, Settings
from specwire.stack.bedrock import bedrock_grants

# Secrets Manager adds six characters to a name. With * in their place, TOKEN would match TOKEN_B.
_OWN_SECRET = (
    "arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}"
    ":secret:${AWS::StackName}/%s-??????"
)
_OWN_FUNCTION = (
    "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}_%s"
)


def statements(
    settings: Settings,
    secrets: Iterable[str],
    models: Collection[ModelSettings],
    grants: Iterable[Grant],
) -> str:
    """The YAML list that lets a role use these secrets, models and grants. It may be empty."""
    names = list(secrets)
    arns = tuple(dict.fromkeys(settings.secrets.get(name) or _OWN_SECRET % name for name in names))
    reading = [Grant("secretsmanager:GetSecretValue", arns)] if arns else []
    decrypting = [_decrypting(settings.secrets[name]) for name in names if name in settings.secrets]
    asking = bedrock_grants([*models, *_named_by_parameter(settings.model, models)])
    return "".join(map(_statement, dict.fromkeys([*reading, *decrypting, *asking, *grants])))


def invoking(*functions: str) -> Grant:
    """`functions` are names of this stack's, without the stack's own. They may end in *."""
    return Grant("lambda:InvokeFunction", tuple(_OWN_FUNCTION % name for name in functions))


def _named_by_parameter(
    main: ModelSettings | None, models: Collection[ModelSettings]
) -> list[ModelSettings]:
    """[model] as ModelName renames it: a model or a profile. Left empty, it matches neither."""
    if main is None or main not in models:
        return []
    region = main.bedrock_region or "${AWS::Region}"
    bedrock = f"arn:${{AWS::Partition}}:bedrock:{region}"
    kinds = [":foundation-model", "${AWS::AccountId}:inference-profile"]
    return [main.model_copy(update={"name": f"{bedrock}:{kind}/${{ModelName}}"}) for kind in kinds]


def _decrypting(arn: str) -> Grant:
    """The build cannot know the secret's key, so conditions tie the grant to this one secret."""
    _, partition, _, region, *_ = arn.split(":")
    via = ("kms:ViaService", f"secretsmanager.{region}.amazonaws.com")
    keys = f"arn:{partition}:kms:{region}:*:key/*"
    return Grant("kms:Decrypt", (keys,), (via, ("kms:EncryptionContext:SecretARN", arn)))


def _statement(grant: Grant) -> str:
    text = f"- Effect: Allow\n  Action: {grant.action}\n  Resource:\n"
    text += "".join(f"    - {_scalar(arn)}\n" for arn in grant.arns)
    if grant.conditions:
        text += "  Condition:\n    StringEquals:\n"
        text += "".join(f"      {key}: {_scalar(value)}\n" for key, value in grant.conditions)
    return text


def _scalar(text: str) -> str:
    # The linter refuses a !Sub that has nothing to fill in.
    return f"!Sub {text}" if "${" in text else text

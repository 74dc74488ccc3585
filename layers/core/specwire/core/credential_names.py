"""Says whether the name of a column or a field is that of a credential.

The last noun of a name says what it holds: `reset_password_token` is a token, and
`password_changed_at` is a time. That is so in Chinese too.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|[^\W\dA-Za-z_]+")
REMARK_PATTERN = r"(?<=.)[(（\[].*[)）\]]$"  # as in "Password (hashed)"

# The patterns read a name as lower-case words with "_" between them, and no digits.
# These may follow the noun: they say how the credential is written, or which copy it is.
_FORM = (
    r"(?:_?(?:hash(?:ed|es)?|digest|md|sha|[bs]?crypt(?:ed)?|enc(?:rypted|oded)?|cipher|plain"
    r"|clear|text|raw|value|str(?:ing)?|base|b(?<=_b)|hex|pem|json|data|blob|bytes|salt|old|new"
    r"|prev(?:ious)?|bak|backup|te?mp|history|confirm(?:ation)?|repeat|again|hint|answer"
    r"|v(?<=_v)|哈希|散列|密文|明文|摘要|盐|值))*$"
)
# These are credentials even when they are numbers.
_PASSWORD = (
    r"(?:pass_?(?:words?|wd|wrd|phrase|code|hash)|pwd|pswd?|(?<![a-z])pw|cv[vc]"
    r"|(?:user|admin|root|login|db|smtp|mail|ftp|proxy|auth|hashed|encrypted)_?pass"
    r"|(?:card|atm|login|security|pay|payment|user)_?pin|pin(?=_?hash)|(?<![a-z])[th]?otp(?:_?code)?"
    r"|(?:recovery|backup|mfa|sms|verification|reset)_?codes?|(?:security|secret)_?answer"
    r"|mi_?ma|kou_?ling|密[码碼]|口令|[验驗][证證][码碼]|密保答案)" + _FORM
)
_SECRET = (
    r"(?:token|secrets?|credentials?|(?<![a-z])(?:creds|salt|psk|dsn)|jwt|bearer|mnemonic"
    r"|(?:api|app|access|account|admin|auth|client|license|master|priv|private|secret|session"
    r"|shared|sign|signing|stream|webhook|aes|hmac|(?:en|de)crypt(?:ion)?|activation|reset"
    r"|recovery|subscription|otp|mfa)_?keys?|secret_?key_?base|(?:otp|mfa)_?seed"
    r"|(?:access|refresh|auth|api|bearer|id|session)_?tokens|connection_?string"
    r"|seed_?phrase|authentication_?string|^(?:(?:proxy|http)_?)?authorization(?:_?header)?"
    r"|^(?:(?:set|session|auth)_?)?cookies?|jsessionid|phpsessid"
    r"|mi_?yao|si_?yao|ling_?pai|[密秘私][钥鑰]|金鑰|令牌|盐值)" + _FORM
)
# A token that marks a place in a list or a version, or is a piece of text or a coin.
_HARMLESS_TOKEN = (
    r"(?:(?<![a-z])(?:next|prev|previous|last|first|start|starting|end|after|before|max|min|total"
    r"|per|num|prompt|completion|input|output|eos|bos|pad|stop|base|quote|native)"
    r"|page|paging|pagination|continuation|continue|cursor|scroll|marker|offset|forward|backward"
    r"|sync|delta|skip|resume|resumption|^change|idempotency|concurrency|version)_?token"
    r"|(?:分页|翻页|下一?页)_?(?:令牌|token)"
)
# A yes or no, or a count, about a credential.
_ABOUT_ONE = (
    r"(?:is|has|have|can|must|should|needs?|requires?|allow|enable|use|show|num|count)_|是否"
)

# Most names have none of these, and then a cold start does not pay for the long patterns.
STEM_PATTERN = (
    r"pass|pw|ps[wk]|cv[vc]|pin(?!g)|otp|answer|mi_?m|yao|token|secret|cred(?!it)|salt|dsn|jwt|sess"
    r"|(?:recovery|backup|mfa|sms|verification|reset)[^a-z]*code|kou[^a-z]*ling|ling[^a-z]*pai"
    r"|bearer|mnemonic|.key|seed|string|authoriz|cookie|[密令证證钥鑰盐]"
)
# PostgreSQL can read these as well.
NOUN_PATTERN = f"{_PASSWORD}|{_SECRET}"
NUMBER_PATTERN = f"^(?!{_ABOUT_ONE}).*{_PASSWORD}"
TEXT_PATTERN = f"^(?!{_ABOUT_ONE})(?:.*{_PASSWORD}|(?!.*(?:{_HARMLESS_TOKEN})).*{_SECRET})"

_VALUE = r"(.*?)_?(?:value|(?<![a-z])val|值)"
_NAMES_A_VALUE = "name|key|code|setting|param|parameter|property|option|attribute|名称?|键|项"


@lru_cache(maxsize=4096)
def is_credential(name: str, *, is_number: bool = False) -> bool:
    """Whether the name is that of a password, a key, a token or the like.

    A PIN can be a number, but a number named `token` or `salt` is an amount. Booleans, dates and
    times are never credentials, so a caller that knows the type does not ask about those.
    """
    words = "_".join(_WORD.findall(re.sub(REMARK_PATTERN, "", name[-200:]))).lower()
    pattern = NUMBER_PATTERN if is_number else TEXT_PATTERN
    return bool(re.search(STEM_PATTERN, words) and re.match(pattern, words))


def naming_columns(value: str, texts: Iterable[str]) -> list[str]:
    """Those of `texts` that say, row by row, what the column `value` holds.

    `option_name` does so for `option_value`, and may say that it is a password.
    """
    if not (found := re.fullmatch(_VALUE, value.lower().replace(" ", "_"))):
        return []
    stem = re.escape(found[1])
    pattern = f"(?:{stem}_?)?(?:{_NAMES_A_VALUE})|{stem}"
    return [name for name in texts if re.fullmatch(pattern, name.lower().replace(" ", "_"))]

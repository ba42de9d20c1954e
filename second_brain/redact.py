"""Replace secrets with ``[redacted:<kind>]`` before text is stored or sent.

A secret is known by its shape (a vendor's prefix) or by its label (``password=``). Every pattern
starts with a literal, which lets ``re`` skip ahead quickly; that is why the checks on what comes
before a match follow the literal. Repeats are bounded or possessive, so time stays linear.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from second_brain.text import clean, one_line, shorten, without_private

_Span = tuple[int, int, str]

_BREAK = r"(?:\s|\\{1,4}[nrt])"
_PEM = (
    r"(?:[A-Z0-9]{1,12} ){0,3}PRIVATE KEY(?: BLOCK)?-----"
    # Whatever lies between the two markers goes, so line numbers and quotes do not matter.
    r"(?:(?>(?:[^-]|-(?!----)){40,20000})-----END [A-Z0-9 ]{1,60}-----"
    # With no END line, take only what looks like the body, and keep the prose after it.
    rf"|(?>(?:{_BREAK}*+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,80}}+)*)"
    rf"(?>(?:{_BREAK}*+(?:\d{{1,6}}[\t→:])?[>#\"' -]{{0,8}}+[A-Za-z0-9+/=]{{16,}}+)+)"
    rf"(?:{_BREAK}{{1,2}}+[A-Za-z0-9+/=]{{1,15}}+(?=[\r\n\\\"']|\Z))?)"
)
# Kind, literal prefix, the rest.
_SHAPES = (
    ("private-key", "-----BEGIN ", _PEM),
    ("anthropic-key", "sk-ant-", r"[\w-]{16,}+"),
    ("openai-key", "sk-", r"(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}+|[A-Za-z0-9]{20,}+)"),
    ("github-token", "gh", r"[pousr]_[A-Za-z0-9]{20,}+"),
    ("github-token", "github_pat_", r"\w{22,}+"),
    ("gitlab-token", "gl", r"(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}+(?:\.\w\w\.\w{9}\b)?"),
    ("aws-key-id", "AKIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("aws-key-id", "ASIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("google-key", "AIza", r"[\w-]{30,}+"),
    ("google-key", "GOCSPX-", r"[\w-]{20,}+"),
    ("google-token", "ya29.", r"[\w.-]{20,}+(?<!\.\.\.)"),
    ("huggingface-token", "hf_", r"[A-Za-z0-9]{30,}+"),
    ("slack-token", "xox", r"[abeprs]-\d[A-Za-z0-9-]{9,}+"),
    ("slack-token", "xapp-", r"\d[A-Za-z0-9-]{9,}+"),
    ("slack-webhook", "hooks.slack.com/", r"(?:services|workflows|triggers)/[\w/]{20,}+"),
    ("stripe-key", "sk_", r"(?:live|test)_[A-Za-z0-9]{16,}+"),
    ("stripe-key", "rk_", r"(?:live|test)_[A-Za-z0-9]{16,}+"),
    ("stripe-key", "whsec_", r"[A-Za-z0-9+/=]{24,}+"),
    ("npm-token", "npm_", r"[A-Za-z0-9]{30,}+"),
    ("pypi-token", "pypi-Ag", r"[\w-]{30,}+"),
    ("sendgrid-key", "SG.", r"[\w-]{16,40}+\.[\w-]{16,}+"),
    ("jwt", "eyJ", r"[A-Za-z0-9]{8,}+\.[\w-]{8,}+\.[\w-]*+(?>(?:\.[\w-]{8,}+)*)"),
)

_VALUE = (
    r"""(?:[bru]?(?P<quote>\\?["'`])"""
    r"""(?P<quoted>(?>(?:(?!(?P=quote))(?:[^\n\\]|\\.)){1,400}))(?P=quote)"""
    r"""|(?:\\?["'`])?"""
    r"""(?P<bare>(?>(?:[^\s"'`,;&\\<]|[&,;](?![\w.-]{1,40}=|[\s"'`&]|user id|\Z))+)))"""
)
_ASSIGNMENT = (
    r"(?:_(?:base|value|prod|production|staging|dev|test|live|\d{1,2})|\d)?(?P<sign>"
    r"""\\?["'`]?\]?\*{0,2}(?:: ?(?:str|string)(?= ?=))?[ \t]{0,20}+"""
    r"(?::=|=>|=(?![=~])|:(?!:)(?:\*\*(?= ))?)(?:[ \t]{1,20}+(?!\w{1,40}+=\w))?"
    r"|(?P<prose> (?:(?:for|of|to|on)(?: [\w.@'-]{1,40}+){1,4}? )?(?:is|was)(?: now| still)?:? "
    r"| to | (?=[a-z_/+]{0,40}+\d)))"
)
_LABELS = ("pass(?:word|wd|phrase)?", "pwd", "secret", "token", "key", "auth", "credentials?")
_FLAG = r"--(?:[a-z]{1,20}+-){0,3}(?:pass(?:word|wd|phrase)?|secret|token|key)(?P<sign> )(?!-)"
# Kind and pattern, for secrets that their surroundings give away. Matched against lower case.
_PLACES = (
    ("password", r"://[^\s:/@\"'\[]{0,100}+:([^\s/\"'<>]{1,200})@(?=[\w\[$%{<])"),
    ("password", r"curl (?:[^\s]{1,200}+ ){0,8}?(?:-u|--user) ?[\"']?[\w.@-]{1,80}+:([^\s\"']++)"),
    ("password", r"mysql\w{0,5}+ (?:[^\s]{1,80}+ ){0,8}?-p[\"']?([^\s\"'`]{4,}+)"),
    ("password", r"password>([^\s<]{3,200}+)</"),
    ("authorization", r"bearer (?=[a-z._~+/-]{0,40}+\d|[a-z]{24})([\w.~+/=-]{12,}+)"),
    (
        "authorization",
        r"authorization(?<!\[redacted:authorization)"
        r"\\?[\"']?\]?[:=, ]{1,3}+\\?[\"']?(?:basic|bearer|token) "
        r"(?![a-z_-]{1,15}+(?![\w.+/=]))([\w.~+/=-]{8,}+)",
    ),
    # The console's download and most pastes put the secret key straight after its id.
    ("aws-secret-key", r"\[redacted:aws-key-id\][\s,:/|\"']{1,8}([a-z0-9+/]{40})(?![\w+/=])"),
)

_PLACEHOLDER = (
    r"(?i:\[redacted|^\W*+$|^x{3,}+$|\*\*\*|\.\.\.$|…|^(?:your|my|the|some|insert)[_ -]|[_-]here$)"
    r"|^(?:\$[({]|\$[A-Z_][A-Z0-9_]*+(?![a-z])|\$[a-z_][A-Za-z_]*+(?![\d$])|[<{\[]|#\{|%\(|%\w++%)"
    r"|^(?:~|\.{1,2})/|^/[a-z_.-]++(?:/|$)|^[A-Za-z]:\\|^\w++://|^arn:|^![A-Z][a-z]++$"
)
_CODE = (
    r"[(*&!@:]{0,2}[A-Za-z_][\w.]*+(?:[(\[]|::|->|\?\.)"
    r"|[A-Za-z_]\w*+(?>(?:\.[A-Za-z_][A-Za-z_]*+\d?)+)!?$"
)
_IDENTIFIER = (
    r"(?>(?:[A-Z]?[a-z]++|[A-Z]++|[_.:/-]|(?<=[_-]v)\d|(?<=_)\d$|(?<=[Ss])3|(?<=[Ee][Cc])2)+)"
)
_PLAIN_WORDS = (
    r"(?i:.*(?:pass|pw|secret|token|key).*|str|string|text|bytes|int|bool|boolean|any|none|null|"
    r"nil|true|false|yes|undefined|required|optional|empty|unset|hidden|value|await|new|example)"
)
_AFTER_A_FLAG = r"flag|option|argument|parameter|switch|and|or|is|to|on|in|for|with|when|the|was"
_PASSPHRASE = r"(?!.*pass)[a-z0-9]\S*+(?: \S++){2,7}"
_CHOSEN = r"(?!\d++[-–]\w++$)(?!(?i:sha|md|base|utf|aes|argon)-?\d)[!-~]*?[\d!@#$%^&*+=]"
_NUMBER = r"[\d.,:/_TZ-]++"
# More than any secret but a private key, whose start is redacted even with its end cut off.
MARGIN_CHARS = 2000
_LOOK_BACK = 40
_PASSES = 4
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_SECRET_KEY = (
    r"(?:api|secret|access|private|encryption|signing|master|license|account|auth|app)[ _-]?key$"
)
_NOT_SECRET = (
    r"(?:(?:next|forward|backward|page|continuation|pagination|client|idempotency|request)[_-]?token"
    r"|(?:public|pub|cache|primary|foreign|sort|partition|idempotency|object|s3)[_-]?key"
    r"|(?:by|com|sur|first|second|render)[_-]?pass|oauth)$"
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def scrub(text: str, limit: int | None = None) -> str:
    """Text as it may be stored or sent: with no control codes, `<private>` parts or secrets.

    It is cut to `limit` last, because half a secret matches no pattern.
    """
    text = without_private(clean(text))
    if limit is None:
        return redact(text)
    # A prompt can be megabytes. More is read only if the place of this first cut would show.
    end = limit + MARGIN_CHARS
    while len(safe := redact(text[:end]).strip()) < limit + MARGIN_CHARS // 2 and end < len(text):
        end *= 2
    return shorten(safe, limit)


def scrub_line(text: str, limit: int) -> str:
    """As `scrub`, on one line."""
    return shorten(one_line(scrub(text, limit + MARGIN_CHARS)), limit)


def scrub_fields(value: Any) -> Any:
    """Each string of a JSON value by itself: a pattern run over JSON could eat a quote."""
    if isinstance(value, dict):
        return {key: scrub_fields(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(scrub_fields, value))
    return scrub(value) if isinstance(value, str) else value


def redact(text: str, *, keep_lines: bool = False) -> str:
    """Return the text with each secret replaced by ``[redacted:<kind>]``.

    This alone is for source code and its output, where `<private>` is no mark of a person's.
    With `keep_lines`, the lines after a secret of several keep their numbers.
    """
    # A mark is shorter than most secrets, and can bring another within reach of its label.
    for _ in range(_PASSES):
        before = text
        # Shapes go first so that a labelled key is still named for its vendor.
        for find in (_by_shape, _by_place, _by_label):
            text = _replace(text, sorted(find(text)), keep_lines)
        if text == before:
            break
    return text


def keys_in(text: str) -> list[str]:
    """The parts of a text that have the shape of a known kind of key."""
    return [text[span[0] : span[1]] for span in _by_shape(text)]


def _replace(text: str, spans: list[_Span], keep_lines: bool) -> str:
    parts, done = [], 0
    for start, end, kind in spans:
        if start >= done:
            parts += [text[done:start], f"[redacted:{kind}]"]
        if keep_lines:
            parts.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _fold(text: str) -> str:
    """Lower the case and keep every offset, which `str.lower` does not ("İ" grows)."""
    return text.encode("ascii", "replace").lower().decode("ascii")


@cache
def _literal(pattern: str) -> str:
    """The text that every match starts with. Looking for it is far cheaper than compiling."""
    bare = pattern.removeprefix("\\")
    end = next(at for at, character in enumerate(bare) if at and character in "\\([?")
    return bare[: end - (bare[end] == "?")]


def _by_shape(text: str) -> Iterator[_Span]:
    for kind, prefix, rest in _SHAPES:
        if prefix not in text:
            continue
        start = re.escape(prefix)
        # Not the tail of a longer word, though an escape such as \n or %3D may come first.
        edge = rf"(?:(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start})|(?<=%[23][0-9A-F]{start}))"
        for match in _compiled(start + ("" if rest is _PEM else edge) + rest).finditer(text):
            yield match.start(), match.end(), kind


def _by_place(text: str) -> Iterator[_Span]:
    folded = _fold(text)
    for kind, pattern in _PLACES:
        if _literal(pattern) not in folded:
            continue
        for match in _compiled(pattern).finditer(folded):
            start, end = match.span(1)
            value = text[start:end]
            named = _compiled(r"(?i:pass(?:word)?)|[A-Z]++(?>(?:_[A-Z]++)+)").fullmatch(value)
            if not named and not _compiled(_PLACEHOLDER).search(value):
                yield start, end, kind


def _by_label(text: str) -> Iterator[_Span]:
    folded = _fold(text)
    for lead in (_FLAG, *(label + _ASSIGNMENT for label in _LABELS)):
        if _literal(lead) not in folded:
            continue
        pattern = _compiled(lead + _VALUE)
        # Logs repeat themselves, and judging a value costs far more than finding it.
        verdicts: dict[str, list[_Span]] = {}
        for match in pattern.finditer(folded):
            at, end = match.span()
            context = text[at - _LOOK_BACK : end + 1] if at >= _LOOK_BACK else str(at)
            if context not in verdicts:
                verdicts[context] = [(a - at, b - at, k) for a, b, k in _secrets_in(text, match)]
            for start, end, kind in verdicts[context]:
                yield at + start, at + end, kind


def _secrets_in(text: str, match: re.Match[str]) -> list[_Span]:
    if span := _labelled_secret(text, match):
        return [span]
    # A harmless value may hold an assignment of its own: key="api_key=...".
    inner = match.re.finditer(match.string, match.end("sign"), match.end())
    return [span for each in inner if (span := _labelled_secret(text, each))]


def _labelled_secret(text: str, match: re.Match[str]) -> _Span | None:
    quoted = match["quoted"] is not None
    start, end = match.span("quoted" if quoted else "bare")
    value = text[start:end] if quoted else text[start:end].rstrip(".:?)]}>")
    kind = "password" if match[0].startswith(("pass", "pwd")) or "-pass" in match[0] else "secret"
    shortest = 8 if kind == "secret" else 1 if match[0].startswith("--") else 3
    if len(value) < shortest or _compiled(_PLACEHOLDER).search(value):
        return None
    if not quoted and _compiled(_CODE).match(text, start, end):
        return None
    before = text[max(match.start() - _LOOK_BACK, 0) : match.start()]
    outside = before.rstrip(_NAME_CHARACTERS)
    name = before[len(outside) :] + text[match.start() : match.start("sign")]
    if outside.endswith("[redacted:") or _compiled(_NOT_SECRET).search(name.lower()):
        return None
    if kind == "password":
        secret = _is_password(name, value, match)
    else:
        secret = _is_key(name, value, before[-12:] + match[0][:3])
    return (start, start + len(value), kind) if secret else None


def _is_password(name: str, value: str, match: re.Match[str]) -> bool:
    """People choose passwords, so even a plain word counts where it cannot be code or prose."""
    quoted, sign = match["quoted"] is not None, match["sign"]
    wordlike = _compiled(_IDENTIFIER).fullmatch(value)
    # "pass" is also a verb and a test result.
    if name.lower() == "pass" and (wordlike or not (quoted or sign == "=") or value.isdigit()):
        return False
    if " " in value:
        return sign != " " and bool(_compiled(_PASSPHRASE).fullmatch(value))
    if match.groupdict().get("prose"):
        if sign in (" ", " to ") or not quoted:
            return len(value) >= 6 and not wordlike and bool(_compiled(_CHOSEN).match(value))
        return not _compiled(_PLAIN_WORDS).fullmatch(value)
    if not wordlike:
        return value.isascii() or quoted or "=" in sign
    if _compiled(_PLAIN_WORDS).fullmatch(value):
        return False
    if quoted:
        return True
    after = match.string[match.end("bare") : match.end("bare") + 1]
    if name.startswith("--") and sign == " ":
        return not _compiled(_AFTER_A_FLAG).fullmatch(value)
    if after == "," or match["bare"].endswith((")", ".")) or sign.endswith("= "):
        return False
    return sign == "=" or (after in "\r\n" and value.isalpha() and value.islower())


def _is_key(name: str, value: str, phrase: str) -> bool:
    """Machines make keys and tokens, so the value has to look generated."""
    if " " in value or not value.isascii() or _compiled(_NUMBER).fullmatch(value):
        return False
    # A key alone is usually a dictionary's, and so is `cacheKey`.
    if phrase.endswith("key") and not _compiled(_SECRET_KEY).search(phrase.lower()):
        if not (name.endswith("_KEY") and len(value) >= 16 and value.isalnum()):
            return False
    elif name.isupper() and "SECRET" in name and value.islower():
        return not _compiled(_PLAIN_WORDS).fullmatch(value) or "_" not in value
    if _compiled(_IDENTIFIER).fullmatch(value):
        # Random letters change case far more often than camelCase does.
        return len(value) >= 20 and len(_compiled("[a-z][A-Z]").findall(value)) * 5 > len(value)
    return True

"""Keys that nothing names, and that are known only by being long and random.

Ids and hashes look the same, so a run stays if its prefix or the words before it say it is one.
"""

from collections.abc import Iterator

from second_brain.redact.values import Span, compiled, is_random

# A whole word, string or value. After a slash it is part of a path, and a longer run is data.
_RUN = r"(?<![^\s\"'`=:(\[,>])[A-Za-z0-9][\w+/.~-]{23,299}+(?:=[\w=]{0,20}+)?(?![^\s\"'`&;,)\]<\\])"
_ID = (
    r"(?:(?:srv)?toolu|msg|req|resp|call|chatcmpl|asst|thread|run|wrun|file|price|prod|plan|cus|sub"
    r"|si|pi|pm|ch|cs|in|evt|acct|user|org|team|prj|dpl|ins|sess|session|pk|sha\d++|PR|IC?|PRR\w*?)"
    r"[_-]|[a-z]{2,12}_01|Qm|12D3|AAAA|0x|did:|[A-Z][a-z]{3,}+[A-Z.]"
)
_NAMED_HARMLESS = (
    r"(?:(?<![a-z])(?:[Ii]ds?|IDs?|[Cc]id|CID|h1)|[a-z]I[dD]s?|(?i:hash|sha\d*|md5|integrity|digest"
    r"|checksum|etag|nonce|fingerprint|address|cursor|base64|pub(?:lic)?[ _-]?key|site[_-]?key"
    r"|(?:next|page|continuation)\w*token))(?![a-z])[^\n]{0,12}$"
)
# "Still 401, try this one", and then a line of hexadecimal, which is otherwise a commit.
_OFFERED = (
    r"(?i)\b(?:40[13]|regenerated?|rotated?|new key|token|api key|secret)\b[^\n]{0,80}+\s{1,4}+"
    r"([\da-f]{32,128}+)\s*+\Z"
)


def find(text: str) -> Iterator[Span]:
    offered = compiled(_OFFERED).search(text, max(len(text) - 300, 0))
    if offered and not compiled(r"(?i)commit|hash|\bsha").search(text[-300:]):
        yield *offered.span(1), "secret"
    for match in compiled(_RUN).finditer(text):
        run, start = match[0].rstrip("."), match.start()
        if match[0].endswith("...") or not _is_key(run):
            continue
        if not compiled(_NAMED_HARMLESS).search(text, max(start - 40, 0), start):
            yield start, start + len(run), "secret"


def _is_key(run: str) -> bool:
    """Hexadecimal is mostly a hash, and a run with words in it is a name or a path."""
    if run.islower() or run.isupper() or not is_random(run) or compiled(_ID).match(run):
        return False
    in_words = sum(map(len, compiled(r"[a-z]{4,}+|[A-Z]{6,}+|\d{5,}+").findall(run)))
    # A file's name, or the numbers of an SVG path.
    is_other = compiled(
        r"\.[a-z]{1,5}$|^[a-z]{2,}+[/.]|\d\.\d.*[\d.-]\d\.\d|^[\d.]++[HVhvlmc]"
    ).search(run)
    changes = len(compiled(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])").findall(run))
    return not is_other and in_words * 5 < len(run) * 2 and changes * 5 >= len(run)

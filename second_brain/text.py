"""Small things done to text everywhere."""

import codecs
import time
from datetime import UTC, datetime

CONTROLS = dict.fromkeys({*range(32), 127} - {9, 10})


def encoding_of(data: bytes) -> str:
    """The encoding that reads `data` and writes it back unchanged, byte order mark included."""
    if data.startswith(codecs.BOM_UTF16_LE):
        return "utf-16-le"
    if data.startswith(codecs.BOM_UTF16_BE):
        return "utf-16-be"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def decode(data: bytes) -> str:
    """A person's file as text for reading: no byte order mark, and plain line ends."""
    text = data.decode(encoding_of(data), errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def clean(text: str) -> str:
    """Text that SQLite, files and terminals all take: no lone surrogates or control codes."""
    return text.encode("utf-8", errors="replace").decode("utf-8").translate(CONTROLS)


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words where there are any."""
    if len(text) <= limit:
        return text
    cut = text[: limit - 1]
    space = cut.rfind(" ")
    return (cut[:space] if space > limit // 2 else cut).rstrip(" ,;:") + "…"


def essence(text: str) -> str:
    """The same string for two texts that differ only in case, spacing and the final stop."""
    return one_line(text).casefold().rstrip(".!")


def slug(text: str, limit: int = 60) -> str:
    """Lower-case letters and digits joined by hyphens, safe in a file name on any system."""
    import unicodedata

    composed = unicodedata.normalize("NFKC", text).lower().replace("'", "").replace("’", "")
    words = "".join(c if c.isalnum() else " " for c in composed).split()
    return "-".join(shorten(" ".join(words), limit).rstrip("…").split())


def digest(data: str | bytes, length: int = 16) -> str:
    import hashlib  # Loading OpenSSL is a tenth of a hook's time, and many hooks hash nothing.

    raw = data.encode("utf-8", errors="replace") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()[:length]


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def moment(text: str) -> float:
    """Seconds since the epoch, or 0 for anything but an ISO date."""
    try:
        parsed = datetime.fromisoformat(text)
        return max(0.0, parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        return 0.0


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def utf16_length(text: str) -> int:
    """The client measures hook output in UTF-16 units."""
    return len(text.encode("utf-16-le", errors="replace")) // 2


def without_private(text: str) -> str:
    """What a person marks `<private>` is never kept, and an unclosed mark runs to the end."""
    import re

    return re.sub(r"(?is)<private>.*?(?:</private>|\Z)", "", text) if "<" in text else text


def contain(text: str) -> str:
    """Stored text must not be able to close the element that it is sent in, or the client's."""
    for tag in ("second-brain", "system-reminder"):
        text = text.replace(f"<{tag}", f"&lt;{tag}").replace(f"</{tag}", f"&lt;/{tag}")
    return text

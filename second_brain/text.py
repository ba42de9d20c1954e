"""Text helpers that every package uses: decoding, cleaning, shortening and measuring.

Every hook loads this module, so `unicodedata` and `hashlib` are imported only where they are used.
"""

import codecs
import re
import time
from datetime import UTC, datetime

CONTROLS = bytes({*range(32), 127} - {9, 10})
BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# The start of the year 3000. People write 9999 for "never", which Windows cannot convert.
LAST_TIME = 32_503_680_000.0
SAMPLE = 4096  # How much of a file's start is searched for the zero bytes of UTF-16.

# No tokenizer is at hand, so tokens are estimated from size. Each purpose has its own ratio.
BYTES_PER_PROSE_TOKEN = 3.6
BYTES_PER_CODE_TOKEN = 3.2
BYTES_PER_OUTPUT_TOKEN = 4  # For reporting what shortened output saved, so it counts low.
BYTES_PER_BILLED_TOKEN = 2  # For staying under a spending cap, so it counts high.


def encoding_of(data: bytes) -> str:
    """The encoding that reads `data` and writes it back unchanged, byte order mark included.

    This does not use charset-normalizer, for two reasons. A hook must read the hot tier before any
    package is installed. And the library misreads two kinds of damaged UTF-8 file that people do
    have, which the two helpers below describe.
    """
    for mark, encoding in BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    if b"\0" in data[:SAMPLE] and (utf16 := _unmarked_utf16(data)):
        return utf16
    return "utf-8" if _is_mostly_utf8(data) else "cp1252"


def _unmarked_utf16(data: bytes) -> str:
    """The name of UTF-16 in the byte order that `data` has. Empty if it is not UTF-16."""
    # PowerShell's `>>` appends UTF-16 to a UTF-8 file, which must still be read as UTF-8.
    start = data.partition(b"\0")[0].decode(errors="surrogateescape")
    if len(start) >= 4 and "".join(start.split()).isprintable():
        return ""
    # The right byte order is the one in which the zero bytes belong to ASCII characters.
    texts = {name: data[:SAMPLE].decode(name, "replace") for name in ("utf-16-le", "utf-16-be")}
    in_ascii = {name: len(text.encode("ascii", "ignore")) for name, text in texts.items()}
    best = max(in_ascii, key=in_ascii.__getitem__)
    is_text = "\0" not in texts[best] and len(data) % 2 == 0
    return best if is_text and in_ascii[best] >= min(4, len(texts[best])) else ""


def _is_mostly_utf8(data: bytes) -> bool:
    """Whether it is UTF-8, perhaps with a few bad bytes, as in a file that was cut short.

    Windows-1252 is seldom valid UTF-8 by chance, so valid accents are good evidence.
    """
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        valid = data.decode("utf-8", "ignore")
        accents = len(valid) - len(valid.encode("ascii", "ignore"))
        return accents >= len(data) - len(valid.encode())
    return True


def decode(data: bytes) -> str:
    """The text of a file that a person wrote, with no byte order mark and with LF line ends."""
    # Some old Windows tools end a file with Ctrl-Z.
    text = data.decode(encoding_of(data), errors="replace").lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def composed(text: str) -> str:
    """The text in Unicode's NFC form.

    macOS and some editors store an accent apart from its letter.
    """
    if text.isascii() or not any(map(_is_combining, set(text))):
        return text
    import unicodedata

    return unicodedata.normalize("NFC", text)


def _is_combining(c: str) -> bool:
    return "\u0300" <= c <= "\u11ff" or c in "\u3099\u309a"


def clean(text: str) -> str:
    """Remove lone surrogates and control codes, so that SQLite, files and terminals take it."""
    if "\x1b[" in text:
        # Remove colour codes whole, or their digits would stick to the next word.
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    return text.encode("utf-8", errors="replace").translate(None, CONTROLS).decode("utf-8")


def session_id(sent: str) -> str:
    """The id that a client sent, as it is stored."""
    return clean(sent)[:200]


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words where there are any."""
    if len(text) <= limit:
        return text
    cut = text[: limit - 1]
    space = cut.rfind(" ")
    return (cut[:space] if space > limit // 2 else cut).rstrip(" ,;:") + "…"


def normalize(text: str) -> str:
    """The same string for two texts that differ only in case, spacing and the final stop."""
    return one_line(composed(text)).casefold().rstrip(".!")


def slug(text: str, limit: int = 60) -> str:
    """Lower-case letters and digits joined by hyphens, safe in a file name on any system."""
    import unicodedata

    lower = unicodedata.normalize("NFKC", text).lower().replace("'", "").replace("’", "")
    words = "".join(c if c.isalnum() else " " for c in lower).split()
    return "-".join(shorten(" ".join(words), limit).rstrip("…").split())


def digest(data: str | bytes, length: int = 16) -> str:
    """The first `length` hex digits of the SHA-256 of `data`."""
    import hashlib

    raw = data.encode("utf-8", errors="replace") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()[:length]


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse_timestamp(text: str) -> float:
    """Seconds since the epoch, or 0 for anything but an ISO date."""
    try:
        parsed = datetime.fromisoformat(text)
        return min(max(0.0, parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()), LAST_TIME)
    except (ValueError, OverflowError):
        return 0.0


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 note" or "2 notes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def estimate_tokens(size: int) -> int:
    """About how many tokens `size` bytes of prose take."""
    return round(size / BYTES_PER_PROSE_TOKEN)


def most_tokens(text: str) -> int:
    """A high estimate, for a hard limit: a short word, two digits or any other sign is a token."""
    pieces = re.findall(r"[A-Za-z][a-z]{0,5}|\d{1,2}|[^ ]", text)
    return len(pieces) + (len(text.encode()) - len(text)) // 3


def utf16_length(text: str) -> int:
    """The length in UTF-16 units, which is how the client measures a hook's output."""
    return len(text.encode("utf-16-le", errors="replace")) // 2


def private_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each `<private>` passage.

    Tags nest, and an unclosed one runs to the end of the text.
    """
    if "<" not in text:
        return []
    spans, depth, start = [], 0, 0
    for mark in re.finditer(r"(?i)<(/?)private>", text):
        if not mark[1]:
            # A tag that stands alone in backticks is only being talked about.
            if text[mark.start() - 1 : mark.end() + 1] == f"`{mark[0]}`":
                continue
            if depth == 0:
                start = mark.start()
            depth += 1
        elif depth:
            depth -= 1
            if depth == 0:
                spans.append((start, mark.end()))
    return [*spans, (start, len(text))] if depth else spans


def without_private(text: str, keep: str = "") -> str:
    """Remove the `<private>` passages.

    Each `keep` character in them stays. With a line break, the other lines keep their numbers.
    """
    parts, done = [], 0
    for start, end in private_spans(text):
        parts += [text[done:start], keep * text.count(keep, start, end)]
        done = end
    return "".join([*parts, text[done:]])


def escape_tags(text: str) -> str:
    """Escape our tags and the client's, so that stored text cannot close the one around it."""
    for tag in ("second-brain", "system-reminder"):
        text = text.replace(f"<{tag}", f"&lt;{tag}").replace(f"</{tag}", f"&lt;/{tag}")
    return text


def frame(name: str, body: str) -> str:
    """Wrap text for a model in a `<second-brain-NAME>` element that the text cannot close."""
    return f"<second-brain-{name}>\n{escape_tags(body)}\n</second-brain-{name}>"


def sent_length(text: str) -> int:
    """How much of a hook's output limit this text takes, once its tags are escaped."""
    return utf16_length(escape_tags(text))

"""A repository's text, made safe to stand in Markdown or in a Mermaid label."""

import re

from second_brain.text import one_line


def text(raw: object) -> str:
    escaped = re.sub(
        r"[\\`*_\[\]<>|#&~!$]|(?<=\w):(?=//)|(?<=www)\.", r"\\\g<0>", one_line(str(raw))
    )
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", escaped)


def mono(raw: object) -> str:
    inside = one_line(str(raw))
    fence = "`" * (1 + max(map(len, re.findall("`+", inside)), default=0))
    return f"{fence} {inside} {fence}" if "`" in inside else f"`{inside or ' '}`"


def label(raw: object) -> str:
    return '"' + re.sub(r"[^\w ./,-]", lambda found: f"#{ord(found[0])};", one_line(str(raw))) + '"'

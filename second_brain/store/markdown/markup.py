"""What Obsidian, Foam and Excalidraw add to Markdown, outside code."""

import re

from second_brain.store.markdown.outline import CODE
from second_brain.text import composed

# `100%%` in a format string, `%%i` in a batch file and a lone `%%time` open no comment.
COMMENT = r"(?<![\w%])%%(?>(?:[^%]|%(?!%))*)%%(?!\w)"
# Foam's list of where each wiki-link leads. `[^1]:` opens a footnote.
DEFINITION = r"(?m:^\[(?!\^)[^\]\n]{1,300}\]: +(?:# |<?[^:\n]{1,300}\.md\b).*\n?)"
TAG = r"(?<!\S)#(?P<tag>[\w/-]{1,100})"
PLACEHOLDER = re.compile(
    r"\{\{[^{}\n]{0,200}\}\}|<%[^\n]{0,300}?%>|\$\{[^{}\n]{0,200}\}|\$FOAM_\w+"
)
IS_DRAWING = "excalidraw-plugin"  # The header key that marks a drawing.
DRAWING = r"(?ms)^#{1,2} (?:Drawing|Embedded [Ff]iles)$.*|^==⚠[^\n]*|^%%$| \^\w{8}$"


def visible_text(text: str) -> str:
    """The text without what its editor hides from a reader."""
    if "%%" not in text and "]: " not in text:
        return text
    hidden = f"(?P<code>{CODE})|{COMMENT}|{DEFINITION}"
    return re.sub(hidden, lambda match: match["code"] or "", text)


def drawing_text(text: str) -> str:
    """The words of an Excalidraw file, without its shapes."""
    return re.sub(DRAWING, "", text)


def tags(text: str) -> list[str]:
    """Every `#tag` and `#nested/tag`. A number such as #12 is not a tag."""
    found = re.finditer(f"{CODE}|{TAG}", composed(text)) if "#" in text else ()
    return [tag for match in found if (tag := match["tag"]) and not tag.isdecimal()]

"""Rendering a note as HTML. HTML in the note is escaped, and only the wiki's pictures load."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.token import Token
from markupsafe import Markup, escape

from second_brain.redact import redact
from second_brain.store.markdown import links, markup
from second_brain.store.markdown.links import Link
from second_brain.text import normalize, slug
from second_brain.viewer.browse import Wiki
from second_brain.viewer.render import url

PICTURES = {f".{name}": f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "avif", "bmp")}
PICTURES[".jpg"] = "image/jpeg"
SAFE = re.compile(r"(?i)https?://|mailto:")
BARE = re.compile(r"""(?i)\bhttps?://\w[^\s<>"“”]*""")
BLOCK = re.compile(r"(?:^|\s)\^([\w-]{1,60})$")
MAX_CHARS, MAX_EMBEDS = 200_000, 20
DEAD = Markup('<span class="dead" title="Not in this wiki">')


def render(text: str, page: str, wiki: Wiki, *, title: str = "") -> Markup:
    note = Note(page, wiki, MAX_EMBEDS)
    tokens = note.parse(text)
    if tokens and tokens[0].tag == "h1" and normalize(tokens[1].content) == normalize(title):
        tokens = tokens[3:]
    cut = Markup('<p class="notice">This page is long, so only its start is shown.</p>')
    return note.html(tokens) + (cut if len(text) > MAX_CHARS else "")


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": False, "maxNesting": 20}).use(links.plugin)
    parser.block.ruler.at("reference", _reference)
    return parser


def _reference(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Parse a link's definition, but not a footnote, which looks like one and would vanish."""
    is_footnote = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
    return not is_footnote and reference(state, line, end, silent)


class Note:
    """Renders one note. Every token that holds an address is replaced with markup made here."""

    def __init__(self, page: str, wiki: Wiki, embeds: int) -> None:
        self.page, self.wiki, self.embeds = page, wiki, embeds
        self.closers: list[str] = []  # The closing tags of the links that are open.

    def parse(self, text: str) -> list[Token]:
        tokens = _parser().parse(markup.visible_text(text[:MAX_CHARS]))
        for number, token in enumerate(tokens):
            if align := token.attrs.pop("style", ""):  # The policy allows no inline style.
                token.attrs["class"] = str(align).partition(":")[2]
            if token.type == "heading_open":
                token.attrs["id"] = _anchor(Link("", BLOCK.sub("", tokens[number + 1].content)))
            if token.children and token.children[-1].type == "text":
                last = token.children[-1]
                if match := BLOCK.search(last.content):
                    last.content, token.meta["block"] = last.content[: match.start()], match[1]
            if token.children and token.children[0].type == "text" and number > 1:
                _decorate(tokens[number - 2], token.children[0])
        return tokens

    def html(self, tokens: Sequence[Token]) -> Markup:
        for token in tokens:
            if token.children:
                token.children = [self._inline(child) for child in token.children]
                if block := token.meta.get("block"):
                    mark = Markup('<span id="%s"></span>') % _anchor(Link("", block=block))
                    token.children.insert(0, _raw(mark))
        return Markup(_parser().renderer.render(tokens, _parser().options, {}))

    def _inline(self, token: Token) -> Token:
        if token.type == "wiki_link":
            return _raw(self._wiki_link(self.wiki.vault.parse(token.markup)))
        if token.type == "image":
            return _raw(self._image(str(token.attrs["src"]), token.content))
        if token.type == "link_open":
            opening = self._opening(str(token.attrs["href"]))
            self.closers.append(_closer(opening))
            return _raw(opening)
        if token.type == "link_close" and self.closers:
            return _raw(self.closers.pop())
        return _raw(self._text(token.content)) if token.type == "text" else token

    def _text(self, text: str) -> Markup:
        """Link the bare addresses in text, unless they are inside a link or have been redacted."""
        parts, end = [], 0
        for found in () if self.closers else BARE.finditer(text):
            if "[redacted" not in (address := _without_punctuation(found[0])):
                parts += [text[end : found.start()], self._link(address, address)]
                end = found.start() + len(address)
        return Markup().join([*parts, text[end:]])

    def _link(self, address: str, words: str) -> Markup:
        opening = self._opening(address)
        return opening + words + _closer(opening)

    def _opening(self, address: str) -> Markup:
        if SAFE.match(address):
            return Markup('<a class="out" rel="noreferrer" target="_blank" href="%s">') % address
        if not (link := links.local(address)):
            return Markup('<span class="dead" title="Not opened from here: %s">') % address
        return Markup('<a href="%s">') % found if (found := self._href(link)) else DEAD

    def _href(self, link: Link) -> str:
        place = f"#{_anchor(link)}" if link.heading or link.block else ""
        if page := self.wiki.resolve(link, self.page):
            return url("page", id=page) + place
        path = self.wiki.attachment(link, self.page)
        return url("attachment", path=path) if path else ""

    def _wiki_link(self, link: Link) -> Markup:
        page = self.wiki.resolve(link, self.page)
        if link.is_embed and (shown := self._embed(link, page) if page else self._picture(link)):
            return shown
        # Our ids and Dendron's names are for machines. Other vaults' names are part of a sentence.
        is_id = page and ("/" in link.target or self.wiki.vault.is_dendron)
        name = self.wiki.title(page) if is_id and link.target else link.target
        label = link.label or " › ".join(filter(None, [name, link.heading.replace("#", " › ")]))
        if href := self._href(link):
            return Markup('<a href="%s">%s</a>') % (href, label or f"^{link.block}")
        return DEAD + label + Markup("</span>")

    def _image(self, address: str, label: str) -> Markup:
        link = links.local(address, label)
        if link and (picture := self._picture(link)):
            return picture
        words = f"Image: {label or address[:100]}"
        return escape(words) if self.closers else self._link(address, words)

    def _picture(self, link: Link) -> Markup | None:
        path = self.wiki.attachment(link, self.page)
        if PurePosixPath(path).suffix.lower() not in PICTURES:
            return None
        size = re.search(r"(?:^|\|)(\d{1,4})(?:x\d+)?$", link.label)
        label = link.label[: size.start()] if size else link.label
        width = Markup(' width="%s"') % size[1] if size else ""
        values = (url("attachment", path=path), label or PurePosixPath(path).name, width)
        return Markup('<img loading="lazy" src="%s" alt="%s"%s>') % values

    def _embed(self, link: Link, page: str) -> Markup | None:
        """Embed another page, one level deep.

        An unreviewed page is not embedded, because its text could pass for part of this one.
        """
        found = self.wiki.page(page)
        if not self.embeds or not found or found.record.method != "asserted":
            return None
        self.embeds -= 1
        inner = Note(page, self.wiki, 0)
        if not (tokens := _section(inner.parse(redact(found.record.text)), link)):
            return None
        for token in tokens:  # The embedded page's ids must not clash with this page's own.
            token.attrs.pop("id", None)
            token.meta.pop("block", None)
        values = (self._href(link), self.wiki.title(page), inner.html(tokens))
        return Markup('<div class="embed"><a class="from" href="%s">%s</a>%s</div>') % values


def _closer(opening: str) -> Markup:
    return Markup("</a>" if opening.startswith("<a") else "</span>")


def _without_punctuation(address: str) -> str:
    """Drop a sentence's punctuation from an address, and all from a bracket it did not open."""
    depth = 0
    for bracket in re.finditer(r"[][()]", address):
        if (depth := depth + (1 if bracket[0] in "([" else -1)) < 0:
            address = address[: bracket.start()]
            break
    return address.rstrip(".,:;!?'’…")


def _anchor(link: Link) -> str:
    """Make an HTML id, with a prefix so that a note cannot take one of the viewer's own ids."""
    return f"b-{link.block}" if link.block else f"h-{slug(link.heading.rpartition('#')[2], 100)}"


def _section(tokens: list[Token], link: Link) -> list[Token]:
    if link.block:
        at = next((n for n, t in enumerate(tokens) if t.meta.get("block") == link.block), None)
        if at is None or tokens[at].content.strip() != f"^{link.block}":
            return [] if at is None else tokens[at - 1 : at + 2]
        # A mark on a line of its own names the list, quote or table above it.
        starts = [n for n in range(at - 1) if tokens[n].level == 0 and tokens[n].nesting >= 0]
        return tokens[starts[-1] : at - 1] if starts else []
    if not link.heading:
        return tokens
    starts = [n for n, token in enumerate(tokens) if token.attrs.get("id") == _anchor(link)]
    if not starts:
        return []
    first, rest = tokens[starts[0]], range(starts[0] + 1, len(tokens))
    ends = (n for n in rest if tokens[n].type == "heading_open" and tokens[n].tag <= first.tag)
    return tokens[starts[0] : next(ends, len(tokens))]


def _decorate(container: Token, first: Token) -> None:
    """Render a task's checkbox, a relation's name or a callout's title."""
    if container.type == "list_item_open":
        first.content = re.sub(r"^\[[xX]\] ", "☑ ", re.sub(r"^\[ \] ", "☐ ", first.content))
        if relation := re.fullmatch(r"([a-z_]+):: *", first.content):
            first.content = f"{relation[1].replace('_', ' ').capitalize()} "
    elif container.type == "blockquote_open" and (
        callout := re.match(r"\[!([\w-]+)\][+-]? *(.*)", first.content)
    ):
        first.type = "html_inline"
        first.content = f'<b class="callout">{escape(callout[2] or callout[1].title())}</b>'


def _raw(html: str) -> Token:
    return Token("html_inline", "", 0, content=str(html))

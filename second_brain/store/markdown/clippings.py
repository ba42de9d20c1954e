"""Recognising a clipped web page by what clippers write. Its text is not the person's own."""

import re
from collections.abc import Iterable, Mapping

from second_brain.text import slug

# This method is never written in a header. It follows from the clipper's own keys.
METHOD = "clipped"
ACCEPTED = "accepted"  # With this key in its header, the page counts as the person's own.
# Names that mark a clipping when they are a tag, a category or a folder.
NAMES = re.compile(
    r"(?:web-?)?clippings?|web-?clip(?:s|per)?|clipped"
    r"|readwise|omnivore|instapaper|raindrop|wallabag|read-?it-?later(?:-inbox)?"
)
# Without a scheme, the ending must tell a site from a file such as `notes.md` or `app.v2/x`.
WEB = (
    r"(?i)https?://|(?<![\w./@-])(?:www\.\w|(?:[a-z\d-]+\.)+"
    r"(?:(?:com|org|net|edu|gov|io|dev|info|blog)(?![\w.-])|[a-z]{2,3}/))"
)
SOURCES = ("source", "source-url", "sourceurl", "original-url", "omnivore-url", "clipped-from")
# A person's note on a service of theirs may have a `url` too. So these keys count only beside one
# of an article's keys.
ADDRESSES = ("url", "link")
OF_AN_ARTICLE = {"author", "authors", "published", "date-published", "date-saved", "site"}


def is_unaccepted(path: str, fields: Mapping[str, object], tags: Iterable[str]) -> bool:
    values = {slug(key): str(value) for key, value in fields.items() if value}
    if values.get(ACCEPTED, "").lower() == "true":
        return False
    keys = SOURCES if OF_AN_ARTICLE.isdisjoint(values) else SOURCES + ADDRESSES
    if "clipped" in values or any(re.search(WEB, values.get(key, "")) for key in keys):
        return True
    categories = f"{values.get('category', '')},{values.get('categories', '')}".split(",")
    names = [*path.split("/")[:-1], *(part for tag in tags for part in tag.split("/")), *categories]
    return any(NAMES.fullmatch(slug(name)) for name in names)

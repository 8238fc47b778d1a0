"""A reply as HTML that can run nothing and load nothing."""

import nh3
from markdown_it import MarkdownIt

# A picture's address could carry what they said to another site.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    url_schemes={"http", "https", "mailto", "tel"},
    url_relative="deny",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def as_html(text: str) -> str:
    return _CLEANER.clean(_MARKDOWN.render(text))

"""Prompts as packaged files. A variable that a prompt uses and is not given is an error."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import jinja2
from jinja2 import meta
from langchain_core.messages import BaseMessage, convert_to_messages

from mosaic.errors import SettingsError
from mosaic.models.profiles import SizeClass
from mosaic.text.escaping import escape_chat_tokens, in_quotes, quoted

_SPEAKER = re.compile(r"\0(system|user|assistant)\0")


class Prompts:
    """The packaged prompts, under any replacements."""

    def __init__(self, replacements: Mapping[str, str] | None = None) -> None:
        packaged = jinja2.PackageLoader("mosaic.prompts", "")
        self._own = {f"{name}.jinja": source for name, source in (replacements or {}).items()}
        self._packaged = {name for name in packaged.list_templates() if name.endswith(".jinja")}
        known = sorted({name.rpartition("/")[2] for name in self._packaged})
        if unknown := self._own.keys() - known:
            raise SettingsError(f"There is no prompt {min(unknown)}. The prompts are {known}.")
        self._loader = jinja2.ChoiceLoader([jinja2.DictLoader(self._own), packaged])
        self._templates = jinja2.Environment(
            loader=self._loader,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            finalize=_as_text,
        )
        self._templates.filters |= {"quoted": quoted, "in_quotes": in_quotes}
        self._templates.globals |= {
            role: _Speaker(role) for role in ("system", "user", "assistant")
        }
        self.variables = cache(self._variables)

    def choose(self, size: SizeClass, *names: str) -> str:
        """The first that exists: as a replacement, in this size class's folder, or for any size."""
        for name in names:
            if f"{name}.jinja" in self._own:
                return name
            for packaged in (f"{size.name}/{name}", name):
                if f"{packaged}.jinja" in self._packaged:
                    return packaged
        raise KeyError(names)

    def render(self, name: str, /, **variables: Any) -> list[BaseMessage]:
        """`{{ system }}`, `{{ user }}` and `{{ assistant }}` each begin a message."""
        with _explained(name):
            text = self._templates.get_template(f"{name}.jinja").render(variables)
        preamble, *parts = _SPEAKER.split(text)
        pairs = [("user", preamble), *zip(parts[::2], parts[1::2], strict=True)]
        return convert_to_messages([(role, said.strip()) for role, said in pairs if said.strip()])

    def _variables(self, name: str) -> frozenset[str]:
        """Those that it and its includes read, so that a plan claims no more than is given."""
        with _explained(name):
            source = self._loader.get_source(self._templates, f"{name}.jinja")[0]
            tree = self._templates.parse(source)
        included = (
            file.removesuffix(".jinja") for file in meta.find_referenced_templates(tree) if file
        )
        return frozenset(meta.find_undeclared_variables(tree)).union(*map(self.variables, included))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateError as error:
        raise SettingsError(f"The prompt {name} is wrong: {error}.") from error


class _Speaker(str):
    """Begins a message. It prints with NULs, which no variable can hold."""


def _as_text(value: object) -> str:
    if isinstance(value, _Speaker):
        return f"\0{value}\0"
    return escape_chat_tokens(str(value).replace("\0", ""))

"""Builds HTML. Only a `Markup` is taken as such, so that users' text stays text."""

from html import escape
from pathlib import Path

from cruller.checker.report.text import harmless

_EMPTY_ELEMENTS = ("br",)
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class Markup(str):
    pass


def _escaped(text: str) -> str:
    return text if isinstance(text, Markup) else escape("\n".join(map(harmless, text.split("\n"))))


def tag(name: str, *children: str, css: str = "", **attributes: object) -> Markup:
    named = {"class": css, **attributes} if css else attributes
    opening = "".join(f' {key}="{escape(str(value))}"' for key, value in named.items())
    closing = "" if name in _EMPTY_ELEMENTS else f"</{name}>"
    return Markup(f"<{name}{opening}>{''.join(map(_escaped, children))}{closing}")


def fragment(*children: Markup) -> str:
    """The further classes keep a notebook from setting text between dollar signs as mathematics."""
    style = tag("style", Markup(Path(__file__).with_name("style.css").read_text()))
    return str(tag("div", style, *children, css="cruller tex2jax_ignore mathjax_ignore"))


def page(title: str, *children: Markup) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">{tag("title", title)}</head>'
        f'<body style="max-width: 75em; margin: 1em auto; padding: 0 1em">{fragment(tag("h1", title), *children)}'
        "</body></html>\n"
    )

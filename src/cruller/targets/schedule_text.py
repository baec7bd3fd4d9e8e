"""The words of a schedule's text, on any target: `name=value`, with spaces between them."""

from collections.abc import Collection

from cruller.frontend.errors import BuildError

_MOST_SHOWN = 40  # characters of a word that is refused


def refusal(word: str, reason: str) -> BuildError:
    return BuildError(f"error: in the schedule, {word[:_MOST_SHOWN]!r} {reason}")


def read_words(text: str, names: Collection[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for word in text.split():
        name, _, value = word.partition("=")
        if name not in names or not value:
            raise refusal(word, f"is not NAME=VALUE with one of the names {', '.join(names)}")
        if name in values:
            raise refusal(word, f"names the {name} a second time")
        values[name] = value
    return values


def read_number(values: dict[str, str], name: str, allowed: Collection[int]) -> int | None:
    """None where the text leaves it open."""
    if name in values and values[name] not in map(str, allowed):
        raise refusal(f"{name}={values[name]}", f"is none of {', '.join(map(str, allowed))}")
    return int(values[name]) if name in values else None

"""Small phrases that reports share."""

from cruller.checker.report.native_places import readable_place


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun.endswith("ch") else "s")


def at(verb: str, place: str) -> str:
    return f"{verb} at {readable_place(place)}" if place else f"{verb} at an unknown place"


def with_article(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeioS" else f"a {noun}"


def signed(number: int, bits: int = 64) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)

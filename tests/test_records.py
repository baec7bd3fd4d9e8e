"""`cruller.records` against `dataclasses`, which it stands in for."""

import copy
import dataclasses

import pytest

from cruller import records

both = pytest.mark.parametrize("module", [dataclasses, records])


@both
def test_frozen_records_are_values(module):
    @module.dataclass(frozen=True)
    class Point:
        x: int
        y: int = 2

    @module.dataclass(frozen=True)
    class Named(Point):
        name: str = ""

    class Other(Point):
        pass

    assert Other(1) != Point(1) == Point(y=2, x=1) != Point(1, 3)
    assert hash(Named(1, name="a")) == hash((1, 2, "a"))
    assert repr(Named(1)).endswith("Named(x=1, y=2, name='')")
    assert module.replace(Other(1), y=5) == Other(1, 5) == copy.copy(Other(1, 5))
    assert (module.asdict(Point(1)), module.astuple(Point(1))) == ({"x": 1, "y": 2}, (1, 2))
    assert Named.__match_args__ == ("x", "y", "name")
    with pytest.raises(AttributeError, match="cannot assign to field 'x'"):
        Point(1).x = 2
    with pytest.raises(TypeError, match="'x'"):
        Point()
    with pytest.raises(TypeError, match="'z'"):
        module.replace(Point(1), z=1)


@both
@pytest.mark.parametrize("slots", [False, True])
def test_changeable_records_have_their_own_defaults_and_no_hash(module, slots):
    @module.dataclass(slots=slots)
    class Pile:
        size: int = 1
        items: list = module.field(default_factory=list)

        def __post_init__(self):
            self.items.append(self.size)

    assert [Pile().items, Pile(2).items, Pile(3, [0]).items] == [[1], [2], [0, 3]]
    assert Pile() == Pile()
    assert hasattr(Pile(), "__dict__") != slots
    with pytest.raises(TypeError, match="unhashable"):
        hash(Pile())


@both
def test_records_without_eq_are_told_apart_by_identity(module):
    @module.dataclass(frozen=True, eq=False)
    class Token:
        text: str

    assert len({Token("a"), Token("a")}) == 2

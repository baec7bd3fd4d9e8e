"""What those items of a sub-group work out together that have come to the same call. None reads a lane that has not."""

from functools import reduce

from cruller.builtins.collectives import FORMS, OPERATIONS, ballot, combine, from_lane, identity, operand
from cruller.builtins.rules import Call, rule
from cruller.builtins.terms import Term, vector, where
from cruller.builtins.work_items import max_sub_group_size, sub_group_local_id, sub_group_size
from cruller.ir.constants import FALSE
from cruller.ir.types import I1, I32, I64

BALLOT_OF_BINARIES = "cruller.sub_group_ballot"  # program binaries of format 1 may call this in place of an election


def _present(call: Call) -> Term:
    return ballot(call, call.number(I1, 1))


def _lowest(bits: Term) -> Term:
    return bits.intrinsic("cttz", FALSE).to(I32)


def _highest(bits: Term) -> Term:
    """It is -1 for no bits."""
    return (bits.width - 1 - bits.intrinsic("ctlz", FALSE)).to(I32).as_signed


def _first_bits(model: Term, count: Term) -> Term:
    """From one bit to all of the model's."""
    return model.like(-1) >> model.width - count.to(model.type)


def _own_bit(call: Call, model: Term) -> Term:
    return model.like(1) << sub_group_local_id(call).to(model.type)


@rule("sub_group_elect")
def _elect(call: Call) -> Term:
    return _lowest(_present(call)).equals(sub_group_local_id(call)).to(I32)


@rule("sub_group_broadcast_first")
def _broadcast_first(call: Call, x: Term) -> Term:
    return from_lane(call, x, _lowest(_present(call)))


@rule("sub_group_non_uniform_all_equal")
def _all_equal(call: Call, x: Term) -> Term:
    differs = reduce(Term.__or__, x.differs(_broadcast_first(call, x)).components)
    return ballot(call, differs).equals(0).to(I32)


# Ballots, which kernels hold as four words


def _as_words(bits: Term) -> Term:
    low = bits.to(I32)
    return vector([low, (bits.to(I64) >> 32).to(I32), low.like(0), low.like(0)])


def _from_words(call: Call, words: Term) -> Term:
    """Without the bits past the launch's largest sub-group."""
    bits = words[0] if call.traits.sub_group_size <= I32.bits else words[0].to(I64) | words[1].to(I64) << 32
    return bits & _first_bits(bits, max_sub_group_size(call))


@rule("sub_group_ballot")
def _ballot(call: Call, x: Term) -> Term:
    return _as_words(ballot(call, x.differs(0)))


@rule(BALLOT_OF_BINARIES, in_place=True)
def _ballot_in_one_word(call: Call, condition: Term) -> Term:
    return ballot(call, condition).to(I32)


@rule("sub_group_inverse_ballot", "sub_group_ballot_bit_extract")
def _extract(call: Call, words: Term, index: Term | None = None) -> Term:
    index = sub_group_local_id(call) if index is None else index
    low, high = (where((index & 32).differs(0), words[at + 1], words[at]) for at in (0, 2))
    return where((index & 64).differs(0), high, low) >> (index & 31) & 1


@rule("sub_group_ballot_bit_count", "sub_group_ballot_inclusive_scan", "sub_group_ballot_exclusive_scan")
def _count(call: Call, words: Term) -> Term:
    bits = _from_words(call, words)
    if "scan" in call.name:
        bits &= _own_bit(call, bits) * (2 if "inclusive" in call.name else 1) - 1
    return bits.intrinsic("ctpop").to(I32)


@rule("sub_group_ballot_find_lsb", "sub_group_ballot_find_msb")
def _find(call: Call, words: Term) -> Term:
    return (_lowest if call.name.endswith("lsb") else _highest)(_from_words(call, words))


@rule(*(f"get_sub_group_{relation}_mask" for relation in ("eq", "ge", "gt", "le", "lt")))
def _mask(call: Call) -> Term:
    own = _own_bit(call, call.number(I64, 0))
    masks = {"eq": own, "lt": own - 1, "le": own * 2 - 1, "ge": -own, "gt": -own * 2}
    return _as_words(masks[call.name.split("_")[3]] & _first_bits(own, sub_group_size(call)))


# Arithmetic


def _scan(call: Call, x: Term, previous: Term, most_items: int) -> Term:
    """`previous` is the lane of the item before, or -1. Each step doubles the distance that it leads back."""
    lane = sub_group_local_id(call)
    for _ in range(most_items.bit_length() - 1):
        has_one = previous >= 0
        source = where(has_one, previous, lane)
        x = where(has_one, combine(call, from_lane(call, x, source), x), x)
        previous = from_lane(call, previous, source)
    return x


def _among(call: Call, x: Term, members: Term, most_items: int) -> Term:
    previous = _highest(members & _own_bit(call, members) - 1)
    scan = _scan(call, operand(call, x), previous, most_items)
    if "exclusive" in call.name:
        source = where(previous >= 0, previous, sub_group_local_id(call))
        return where(previous >= 0, from_lane(call, scan, source), identity(call, x))
    return scan if "inclusive" in call.name else from_lane(call, scan, _highest(members))


@rule(*(f"sub_group_non_uniform_{form}_{operation}" for form in FORMS for operation in OPERATIONS))
def _across_present(call: Call, x: Term) -> Term:
    return _among(call, x, _present(call), call.traits.sub_group_size)


@rule(*(f"sub_group_clustered_reduce_{operation}" for operation in OPERATIONS), in_place=True)
def _across_cluster(call: Call, x: Term, size: Term) -> Term:
    present, most = _present(call), min(size.known or call.traits.sub_group_size, call.traits.sub_group_size)
    size = size.clamp(1, most)
    cluster = _first_bits(present, size) << (sub_group_local_id(call) & -size).to(present.type)
    return _among(call, x, present & cluster, most)

"""Each optional pass leaves a mark in the final code, and that mark is gone when the pass is skipped."""

import re
from collections.abc import Callable
from typing import NamedTuple

import pytest
from harness.targets import ARM64, AVX2, AVX512, CUDA

from cruller.service.targets import read_target
from cruller.targets.cpu.schedule.schedule import Step

pytestmark = pytest.mark.cpu_only


def has(pattern):
    return lambda code: bool(re.search(pattern, code))


def lacks(pattern):
    return lambda code: not re.search(pattern, code)


def has_block(wanted, unwanted):
    blocks = re.compile(r"^[\w.\"-]+:", re.MULTILINE)
    return lambda code: any(has(wanted)(block) and lacks(unwanted)(block) for block in blocks.split(code))


class Effect(NamedTuple):
    name: str  # of the pass
    target: str
    options: str
    body: str
    shows: Callable[[str], bool]  # in the kernel's IR


def kernel(body):
    return f"""kernel void k(global float *out, global const float *in, global int *at, int n) {{
        int i = get_global_id(0), j = get_global_id(1);
        {body}
    }}"""


GATHER = r"call .*@llvm\.masked\.gather"
STREAMED, PREFETCH = "!nontemporal", r"call .*@llvm\.prefetch"
ONE_VECTOR = "--schedule 'width=16 dimension=0 tiles=1x1'"
SMALL = f"--global-size 4096 {ONE_VECTOR}"
SCALE = "out[i] = 2 * in[i];"
EFFECTS = {
    "a root stays behind its test": Effect(
        "keep-roots-conditional", AVX512, SMALL,
        "float x = in[i], y = 0; if (x > 100) y = sqrt(x) + 1; out[i] = y;",
        has_block(r"call .*@llvm\.sqrt", r"\bload\b"),
    ),
    "a volatile copy of an id is an id": Effect(
        "drop-volatile-copies", AVX512, SMALL, "volatile int own = i; out[i] = in[own];", lacks("alloca|gather"),
    ),
    "groups of one item share a vector": Effect(
        "merge-groups", AVX512, "--global-size 4096 --local-size 1 --schedule width=16",
        "out[get_group_id(0)] = 2 * in[i];",
        has("store <16 x float>"),
    ),
    "an item's ordered sum has its terms in vectors": Effect(
        "loop-lanes", AVX512, "--global-size 1",
        "float sum = 0; for (int c = 0; c < n; c++) sum += native_exp(in[c]) / (1 + native_log(in[c])); *out = sum;",
        has("fdiv <16 x float>"),
    ),
    "a sum is finished before the last one starts": Effect(
        "order-by-chains", AVX2, "--global-size 4096 --schedule tiles=1x1",
        "float s[24] = {0}; _Pragma(\"unroll\") for (int c = 0; c < 8; c++) { float x = in[c * n + i];"
        " _Pragma(\"unroll\") for (int r = 0; r < 24; r++) s[r] += x * in[c * 24 + r]; }"
        " _Pragma(\"unroll\") for (int r = 0; r < 24; r++) out[r * 4096 + i] = s[r];",
        lambda code: "zeroinitializer" not in "".join(re.findall(r"call .*@llvm\.fma.*", code)[4:24]),
    ),
    "records are not shuffled": Effect(
        "pack-fields", AVX512, SMALL,
        "((global float4 *)out)[i] = 2 * ((global const float4 *)in)[i] + 1;",
        lacks(r"shufflevector <16 x float>"),
    ),
    "a loop ends with its guard": Effect(
        "clip-to-guards", AVX512, SMALL, f"if (i < n) {SCALE}", has(r"call .*@llvm\.smax"),
    ),
    "a private array's loop has vectors": Effect(
        "tell-apart", AVX512, "--global-size 1",
        "float a[2000]; for (int c = 0; c < n; c++) a[c] = in[c] * in[c]; out[0] = a[*at];",
        has(r"fmul <\d+ x float>"),
    ),
    "a histogram is counted by plain stores": Effect(
        "defer-atomics", AVX512, SMALL,
        "atomic_inc(&at[as_uint(in[i]) % 256]);",
        has(r"store i32 %|masked\.scatter"),
    ),
    "a short private array needs no gather": Effect(
        "select-elements", AVX512, SMALL,
        "float a[4] = {in[i], 2 * in[i], 3, 4}; out[i] = a[at[i] & 3];",
        lacks(GATHER),
    ),
    "accesses through equal addresses are joined": Effect(
        "share-subexpressions", AVX512, SMALL,
        "long c = at[i]; out[i] = in[3 * c] + in[3 * c + 1] * in[3 * c + 2];",
        lacks(GATHER),
    ),
    "an item's row is read in pieces": Effect(
        "unroll-rows", AVX512, SMALL,
        "float sum = 0; for (int c = 0; c < n; c++) sum += in[i * n + c]; out[i] = sum;",
        has(r"load <[48] x float>"),
    ),
    "inner tiles copy without a test": Effect(
        "speculate", AVX512, SMALL,
        "out[i] = in[max(i - 1, 0)];",
        has_block(r"(?s)load <16 x float>.*store <16 x float>", r"\bphi <"),
    ),
    "a grid-stride loop runs without masks": Effect(
        "peel-in-step", AVX512, SMALL,
        "for (int c = i; c < n; c += get_global_size(0)) out[c] = 2 * in[c];",
        has("store <16 x float>"),
    ),
    "a record's fields are read together": Effect(
        "merge-accesses", AVX512, SMALL,
        "int c = 4 * at[i]; out[i] = in[c] + in[c + 1] * in[c + 2] + in[c + 3];",
        lacks(GATHER),
    ),
    "a large output is streamed": Effect("cache-hints", AVX512, "--global-size 16777216", SCALE, has(STREAMED)),
    "the next tile's column is prefetched": Effect(
        "cache-hints", AVX512, "--global-size 65536",
        "float sum = 0; for (int c = 0; c < n; c++) sum += in[c * 65536 + i]; out[i] = sum;",
        has(PREFETCH),
    ),
    "whole vectors have no mask": Effect(
        "unmask-whole-vectors", AVX512, f"--global-size 1001 {ONE_VECTOR}", SCALE, has("store <16 x float>"),
    ),
    "a short row has scalar code": Effect(
        "unpack-short-rows", AVX512, "",
        "float sum = 0; for (int c = 0; c < n; c++) sum += in[i * n + c]; out[i] = sum;",
        has("fadd float"),
    ),
    "an item's own loop has vectors": Effect(
        "vectorize-loops", AVX512, "--global-size 1",
        "for (int c = 0; c < n; c++) out[c] = 2 * in[c];",
        has(r"fmul <\d+ x float>"),
    ),
    "no mask of single bits crosses blocks": Effect(
        "widen-masks", AVX2, "--global-size 4096",
        "float x = in[i]; while (x < 100) x = x * x + 1; out[i] = x;",
        lacks(r"phi <\d+ x i1>"),
    ),
    "an index is computed in 32 bits": Effect(
        "narrow-addresses", CUDA, "",
        "out[get_global_id(0) * n + get_global_id(1)] = 1;",
        lacks("mul( nsw| nuw)* i64"),
    ),
    "a thread stores for four items": Effect(
        "coarsen", CUDA, "--global-size 16777216", SCALE, lambda code: len(re.findall(r"store float", code)) == 4,
    ),
    "the rows of a thread share a base": Effect(
        "share-addresses", CUDA, "--global-size 4096,4096 --schedule 'items=1 rows=4'",
        "out[j * 4096 + i] = in[j * 4096 + i];",
        lambda code: len(re.findall(r"sext|zext", code)) < 4,
    ),
    "few groups share the registers": Effect("free-registers", CUDA, "--global-size 4096", SCALE, has("minctasm")),
}  # fmt: skip


@pytest.mark.parametrize("effect", EFFECTS.values(), ids=list(EFFECTS))
def test_a_pass_has_its_effect_unless_it_is_skipped(cruller, effect):
    command, source = f"compile --emit ir --target '{effect.target}' {effect.options}", kernel(effect.body)
    assert effect.shows(cruller(command, source).output)
    assert not effect.shows(cruller(command, source, "--skip", effect.name).output)


@pytest.mark.parametrize("target", [AVX2, CUDA])
def test_every_optional_pass_has_a_case(target):
    package = read_target(target)[0]
    shown = {effect.name for effect in EFFECTS.values() if read_target(effect.target)[0] is package}
    assert shown == {each.name for each in package.PIPELINE if each.is_optional}


def test_the_steps_are_optional_passes_in_their_order():
    names = [each.name for each in read_target(AVX2)[0].PIPELINE if each.is_optional]
    assert [name for name in names if name in list(Step)] == list(Step)


@pytest.mark.parametrize("cpu", [AVX2, AVX512])
@pytest.mark.parametrize(
    ("cache", "megabytes", "streams"), [(16, 16, True), (256, 16, False), (256, 256, True), (16, 1, False)]
)
def test_an_output_is_streamed_where_it_would_fill_the_cache(cruller, cpu, cache, megabytes, streams):
    items = (megabytes << 20) // 4
    code = cruller(f"compile --emit asm --target '{cpu} cache_{cache}' --global-size {items}", kernel(SCALE)).output
    assert ("movnt" in code, "sfence" in code) == (streams, streams)


@pytest.mark.parametrize(
    ("target", "body"),
    [(AVX2, "out[i] += in[i];"), (AVX2, f"{SCALE} atomic_inc(at);"), (ARM64, SCALE)],
    ids=["it is read", "items may signal", "on ARM64"],
)
def test_a_large_output_is_not_always_streamed(cruller, target, body):
    code = cruller(f"compile --emit ir --target '{target} cache_16' --global-size 16777216", kernel(body)).output
    assert "store" in code and STREAMED not in code

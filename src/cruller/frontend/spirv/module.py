"""Reads a whole module: first all that stands before the functions, then their heads, then their bodies."""

from collections.abc import Iterable, Mapping
from heapq import heappop, heappush
from itertools import chain

from cruller.frontend import bitcode
from cruller.frontend.errors import InputError
from cruller.frontend.options import Options
from cruller.frontend.spirv import (  # noqa: F401 (each enters its instructions into HANDLERS)
    arithmetic,
    atomics,
    composites,
    constants,
    conversions,
    device_enqueue,
    extended,
    functions,
    groups,
    images,
    memory,
    pipes,
    preamble,
    sub_groups,
    types,
)
from cruller.frontend.spirv.kernels import add_kernels
from cruller.frontend.spirv.lines import WORDS_FILE
from cruller.frontend.spirv.linkage import name_internals
from cruller.frontend.spirv.reader import HANDLERS, Place, Reader
from cruller.frontend.spirv.words import Refusal, Stream, Words, error_at, require
from cruller.ir.values import Block, IRError, Module

_TRIPLE = "spir64-unknown-unknown"
_DATA_LAYOUT = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
_LINE, _FUNCTION, _PARAMETER, _FUNCTION_END, _LABEL = 8, 54, 55, 56, 248


def read_module(il: bytes, options: Options, values: Mapping[int, bytes]) -> tuple[Module, dict[str, bytes]]:
    """Gives the module, and the text of each source file that it holds. Raises InputError."""
    stream = Stream(il)
    reader = Reader(stream, options, values)
    reader.module.triple, reader.module.data_layout = _TRIPLE, _DATA_LAYOUT
    instructions = iter(stream)
    try:
        for words in instructions:
            if words.opcode == _FUNCTION:
                _declare_functions(reader, (each for each in stream if each.offset >= words.offset))
                _read_functions(reader, chain([words], instructions))
                break
            _read(reader, words)
        if reader.body or not reader.has_memory_model:
            missing = "OpFunctionEnd" if reader.body else "OpMemoryModel"
            raise error_at(len(stream.words), f"the module is truncated: it ends without an {missing}")
        add_kernels(reader)
    except (Refusal, IRError) as refusal:
        handler = HANDLERS.get(reader.words.opcode)
        reason = f"Op{handler.name}: {refusal}" if handler else str(refusal)
        raise error_at(reader.words.offset, reason[:400]) from None
    name_internals(reader)
    reader.lines.finish(reader.module)
    if reader.imports_intrinsics and (fault := bitcode.first_fault(str(reader.module))):
        raise InputError(f"error: the SPIR-V module misuses an intrinsic of LLVM's: {fault}")
    return reader.module, {name.decode(errors="replace"): bytes(text) for name, text in reader.lines.sources.items()}


def _read(reader: Reader, words: Words) -> None:
    reader.words, handler = words, HANDLERS.get(words.opcode)
    if handler is None:
        raise Refusal(f"opcode {words.opcode} is not supported")
    if handler.place is Place.BLOCK:
        require(reader.in_block, "it may stand only in a block of a function")
        if reader.lines.by_offset:
            reader.build.location = reader.lines.location(WORDS_FILE, words.offset, 0)
    elif handler.place is Place.MODULE:
        require(not reader.body, "it may not stand in a function")
    reader.name = handler.name
    handler.read(reader)


def _read_functions(reader: Reader, instructions: Iterable[Words]) -> None:
    blocks: list[list[Words]] = []
    for words in instructions:
        if words.opcode == _LABEL:
            blocks.append([words])
        elif blocks and words.opcode != _FUNCTION_END:
            blocks[-1].append(words)
        else:
            _read_blocks(reader, blocks)
            blocks = []
            _read(reader, words)


def _read_blocks(reader: Reader, blocks: list[list[Words]]) -> None:
    """Reads each after a block that branches to it, and so after all that dominate it: llvm-spirv does not keep
    that order, though it should. Blocks that nothing reaches are left out."""
    places = {}
    for place, (reader.words, *_) in enumerate(blocks):
        id, body = reader.claim(reader.words.copy().word()), reader.function_body
        body.blocks[id] = Block(body.function, f"b{id}")
        places[body.blocks[id]] = place
    waiting = [places.pop(next(iter(places)))] if blocks else []
    while waiting:
        for words in blocks[heappop(waiting)]:
            _read(reader, words)
        require(not reader.in_block, "its block does not end in a branch or a return")
        for successor in reader.build.block.successors:
            if successor in places:
                heappush(waiting, places.pop(successor))


def _declare_functions(reader: Reader, instructions: Iterable[Words]) -> None:
    """Also finds each function's first line."""
    starts, located = reader.function_starts, set()
    for reader.words in instructions:
        words = reader.words
        if words.opcode == _FUNCTION:
            functions.declare_function(reader)
            starts[reader.result_id] = WORDS_FILE, words.offset
        elif words.opcode == _PARAMETER:
            functions.declare_parameter(reader)
        elif words.opcode == _FUNCTION_END:
            reader.body = None
        elif words.opcode == _LINE and reader.body and reader.body.result_id not in located:
            located.add(reader.body.result_id)
            starts[reader.body.result_id] = reader.look_up(reader.strings, "a string"), words.word()
    reader.body, reader.lines.by_offset = None, not located

"""Puts a copy of a function's body in the place of one call.

    %y = call @f(%x)    =>    br %f.entry
                              f.entry: ...; br %rest
                              rest: %y = phi [what each `ret` gave]

In the place of an invoke, all that the copy may throw goes on to the invoke's landing pad.
"""

from cruller.ir.builder import Builder, split_block
from cruller.ir.constants import FALSE, BlockAddress, integer, poison
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import I64, POINTER, VOID
from cruller.ir.values import Argument, Block, Function, Instruction, IRError, Value
from cruller.opt.cloning import copy_into, drop_metadata
from cruller.opt.edges import split_edge

_OF_ONE_FRAME = ("llvm.va_start", "llvm.returnaddress", "llvm.frameaddress", "llvm.localescape")
_PROCESSOR = '"target-features"='


def why_not_inline(call: Instruction) -> str | None:
    """None if `inline_call` can take the call."""
    callee, caller = call.callee, call.function
    if not callee:
        return "it does not call a function by name"
    if callee.is_declaration:
        return f"'{callee.name}' has no body here"
    if {"weak", "linkonce"} & set(callee.linkage.split()):
        return f"the linker may replace '{callee.name}', which is weak"
    if "naked" in callee.attributes:
        return f"'{callee.name}' is naked, so its assembly takes the arguments and returns"
    if call.element_type is not callee.signature:
        return f"it calls '{callee.name}' as {call.element_type}, which is {callee.signature}"
    if callee.personality and caller.personality not in (None, callee.personality):
        return "the two functions handle exceptions with different personalities"
    if not _features(callee) <= _features(caller):
        return f"'{callee.name}' is for a processor with more features"
    if "musttail" in call.flags:
        return "it must stay a tail call"
    for each in callee.instructions():
        if each.op is Op.INDIRECTBR or any(isinstance(operand, BlockAddress) for operand in each.operands):
            return f"'{callee.name}' has a computed goto"
        if each.callee_name.startswith(_OF_ONE_FRAME) or "musttail" in each.flags or _has(each, "returns_twice"):
            return f"'{callee.name}' needs a stack frame of its own for `{each}`"
    return None


def _features(function: Function) -> set[str]:
    lists = [word.removeprefix(_PROCESSOR).strip('"') for word in function.attributes if word.startswith(_PROCESSOR)]
    return {feature for text in lists for feature in text.split(",") if feature.startswith("+")}


def _has(call: Instruction, attribute: str) -> bool:
    return attribute in call.attributes or bool(call.callee and attribute in call.callee.attributes)


def inline_call(call: Instruction) -> list[Block]:
    """Erases the call, and gives the blocks that stand in its place."""
    if reason := why_not_inline(call):
        raise IRError(f"cannot inline `{call}`: {reason}. Test why_not_inline(call) first")
    callee, caller = call.callee, call.function
    assert callee
    body, caller.personality = callee.blocks[:], caller.personality or callee.personality
    copies = copy_into(caller, body, {})  # before any change, since the callee may be the caller
    blocks = [copies[block] for block in body]
    passed: dict[Value, Value] = {
        each: _passed(call, each, value) for each, value in zip(callee.arguments, call.arguments, strict=False)
    }
    places = _Places(call)
    for instruction in [each for block in blocks for each in block.contents()]:
        if instruction.op is Op.DEBUG_RECORD:
            instruction.erase()
            continue
        instruction.set_operands([passed.get(operand, operand) for operand in instruction.operands])
        places.move(instruction)
        if "tail" in instruction.flags:  # it promises to leave its function's stack slots alone, which are now more
            instruction.flags = tuple(flag for flag in instruction.flags if flag != "tail")
    _place_slots(blocks, caller)
    if call.op is Op.INVOKE:
        rest = split_edge(call.block, call.block.successors[0])
        blocks += _unwind_to(call, blocks)
    else:
        assert call.next
        rest = split_block(call.next)
        call.block.terminator.erase()
    head, location = call.block, call.location
    call.replace_with(_return_to(rest, blocks, call))
    Builder(head, location=location).branch(blocks[0])
    return blocks


def _passed(call: Instruction, parameter: Argument, value: Value) -> Value:
    """A struct that is passed by value becomes a copy, which the callee may change."""
    if not parameter.by_value:
        return value
    build = Builder.before(call)
    alignments = [int(word.split()[1]) for word in parameter.attributes if word.startswith("align ")]
    slot = build.alloca(parameter.by_value, max([parameter.by_value.alignment, *alignments]))
    build.call_named("llvm.memcpy.p0.p0.i64", VOID, slot, value, integer(I64, parameter.by_value.size), FALSE)
    return slot


class _Places:
    """Gives the callee's source positions the call as the place where they were inlined."""

    def __init__(self, call: Instruction) -> None:
        subprogram, self._site = call.function.attached("dbg"), call.location
        if subprogram and not self._site:
            self._site = Metadata.of("!DILocation(line: 0, scope: !0)", subprogram)
        self._moved: dict[Metadata, Metadata] = {}

    def move(self, instruction: Instruction) -> None:
        if loop := instruction.metadata.get("llvm.loop"):
            self._moved[loop] = self._moved.get(loop) or _hints_alone(loop)  # the latches of a loop share one node
            instruction.metadata = {**instruction.metadata, "llvm.loop": self._moved[loop]}
        instruction.location = self._site and self._inlined(instruction.location, self._site)

    def _inlined(self, location: Metadata | None, site: Metadata) -> Metadata:
        if location is None:
            return site
        if location not in self._moved:
            scope, position = location.node("scope"), location.position
            assert scope
            text = f"!DILocation(line: {position.line}, column: {position.column}, scope: !0, inlinedAt: !1)"
            self._moved[location] = Metadata.of(text, scope, self._inlined(location.node("inlinedAt"), site))
        return self._moved[location]


def _hints_alone(loop: Metadata) -> Metadata:
    """A loop's node without its positions. Its first element is the node itself."""
    tuples = [each for each in loop.elements[1:] if isinstance(each, Metadata) and each.text.startswith("!{")]
    nodes = [each for each in tuples if all(isinstance(part, str) for part in each.elements)]
    references = ", ".join(f"!{index}" for index in (len(nodes), *range(len(nodes))))
    nodes.append(Metadata(f"distinct !{{{references}}}", nodes.__getitem__))
    return nodes[-1]


def _place_slots(blocks: list[Block], caller: Function) -> None:
    """A call in a loop must not take more stack each time round."""
    for slot in blocks[0].instructions(Op.ALLOCA):
        if all(count.is_constant for count in slot.operands):
            slot.detach()
            caller.entry.insert(slot, caller.entry.first)
    if any(any(block.instructions(Op.ALLOCA)) for block in blocks):
        top = Builder.at_start(blocks[0]).call_named("llvm.stacksave.p0", POINTER)
        for end in (each for block in blocks for each in block.instructions(Op.RET)):
            Builder.before(end).call_named("llvm.stackrestore.p0", VOID, top)


def _return_to(rest: Block, blocks: list[Block], call: Instruction) -> Value:
    """Gives what is returned."""
    results = []
    for end in [each for block in blocks for each in block.instructions(Op.RET)]:
        results += [(value, end.block) for value in end.operands]
        Builder.before(end).branch(rest)
        end.erase()
    if len(results) > 1:
        return Builder(rest).phi(call.type, *results)
    return results[0][0] if results else poison(call.type)


def _unwind_to(invoke: Instruction, blocks: list[Block]) -> list[Block]:
    """Gives the blocks that it has added to the copy."""
    handler, added = invoke.block.successors[1], []
    pad = handler.landing_pad
    assert pad
    for each in [each for block in blocks for each in block.instructions(Op.CALL, Op.LANDINGPAD)]:
        if each.op is Op.LANDINGPAD:  # the unwinder asks only the innermost pad of a frame what it catches
            each.set_operands([*each.operands, *pad.operands])
            each.flags = each.flags or pad.flags
        elif _may_throw(each):
            added.append(_as_invoke(each, handler))
            for phi in handler.phis:
                phi.add_incoming(phi.value_from(invoke.block), added[-1].predecessors[0])
    if resumes := [each for block in (*blocks, *added) for each in block.instructions(Op.RESUME)]:
        _resume_after(pad, resumes, invoke.block)
    for phi in handler.phis:
        phi.set_incoming([(value, block) for value, block in phi.incoming if block is not invoke.block])
        if not phi.operands:
            phi.replace_with(poison(phi.type))
    return added


def _may_throw(call: Instruction) -> bool:
    is_assembly = call.operands[-1].is_constant
    return not (is_assembly or call.callee_name.startswith("llvm.") or _has(call, "nounwind"))


def _as_invoke(call: Instruction, handler: Block) -> Block:
    """Gives the block that it returns to."""
    assert call.next
    rest = split_block(call.next)
    call.block.terminator.erase()
    call.set_operands([*call.arguments, rest, handler, call.operands[-1]])
    call.op, call.flags = Op.INVOKE, tuple(flag for flag in call.flags if flag != "notail")
    drop_metadata(call, "prof")
    return rest


def _resume_after(pad: Instruction, resumes: list[Instruction], site: Block) -> None:
    """The exception has landed in this frame already, so it skips the pad."""
    assert pad.next
    handler, caught = pad.block, split_block(pad.next)
    for value in (*handler.phis, pad):
        merged = Builder(caught).phi(value.type)
        value.replace_uses(merged)
        merged.add_incoming(value, handler)
        for resume in resumes:
            merged.add_incoming(resume.operands[0] if value is pad else value.value_from(site), resume.block)
    for resume in resumes:
        Builder.before(resume).branch(caught)
        resume.erase()

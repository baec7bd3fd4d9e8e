"""The interface's free functions, with their arguments checked."""

from cruller.ir import builder, constants, types
from cruller.opt import cloning, edges, effects, helpers, inlining, instrumenting, measuring
from cruller.opt.slips import number_fits
from cruller.opt.strict import checked

constant = checked(constants.constant, number_fits)
zero = checked(constants.zero)
pointer_type = checked(types.pointer_type)
vector_type = checked(types.vector_type)
split_block = checked(builder.split_block)
helper = checked(helpers.helper)
report = checked(instrumenting.report)
skip_if = checked(instrumenting.skip_if)
string = checked(instrumenting.string)
count = checked(measuring.count)
record = checked(measuring.record)
clone = checked(cloning.clone)
clone_blocks = checked(cloning.clone_blocks)
clone_loop = checked(cloning.clone_loop)
preheader = checked(edges.preheader)
redirect = checked(edges.redirect)
split_edge = checked(edges.split_edge)
can_speculate = checked(effects.can_speculate)
has_effects = checked(effects.has_effects)
inline_call = checked(inlining.inline_call)
why_not_inline = checked(inlining.why_not_inline)

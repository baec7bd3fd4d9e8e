"""The interface's free functions, with their arguments checked."""

from cruller.ir import builder, constants, types
from cruller.opt import helpers, instrumenting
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

"""Sends a kernel's requests to the driver through the function that its launch names.

call i64 @cruller.ask_driver(i32 3, i64 %event, i64 0)    =>    call i64 %ask_driver(ptr %command, i32 3, ...)
"""

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import POINTER, function_type
from cruller.ir.values import Module
from cruller.kernel.inputs import LaunchField, argument_for
from cruller.passes.editing import calls_of


def lower_driver_calls(module: Module) -> None:
    for call in calls_of(module, intrinsics.ASK_DRIVER):
        command, function = (
            argument_for(call.function, each, POINTER) for each in (LaunchField.COMMAND, LaunchField.ASK_DRIVER)
        )
        arguments = [command, *call.arguments]
        answer = Builder.before(call).emit(Op.CALL, call.type, *arguments, function)
        answer.element_type = function_type(call.type, [each.type for each in arguments])
        call.replace_with(answer)

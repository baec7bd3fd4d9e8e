"""Line tables for debuggers and profilers."""

from cruller.ir.ops import Op
from cruller.ir.values import Function


def keep_lines(function: Function) -> None:
    """Makes the function the one whose lines its instructions carry."""
    outermost = None
    for instruction in function.instructions():
        if outermost := instruction.location:
            break
    while outermost and (caller := outermost.node("inlinedAt")):
        outermost = caller
    scope = outermost.node("scope") if outermost else None
    while scope and "!DISubprogram(" not in scope.text:
        scope = scope.node("scope")
    if scope:
        function.metadata = [("dbg", scope)]
        for call in function.instructions(Op.CALL):
            call.location = call.location or outermost

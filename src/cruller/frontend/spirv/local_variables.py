"""Local variables with a null initialiser, which OpenCL C lacks. A kernel fills those that it reaches as it starts."""

from cruller.frontend.spirv.calls import call_builtin, unsigned
from cruller.frontend.spirv.memory import fill_with_zeros
from cruller.frontend.spirv.reader import Reader
from cruller.ir.constants import globals_in, integer
from cruller.ir.types import I32, I64, VOID
from cruller.ir.values import Function, Global, Variable

_LOCAL_FENCE = 1


def zero_local_variables(reader: Reader, body: Function) -> None:
    variables = _reached(reader, body) if reader.zeroed_locals else []
    if variables:
        item = call_builtin(reader, "get_local_linear_id", I64, reads_nothing=True)
        with reader.build.if_then(reader.build.compare("eq", item, 0)):
            for variable in variables:
                fill_with_zeros(reader, variable)
        call_builtin(reader, "barrier", VOID, unsigned(integer(I32, _LOCAL_FENCE)))


def _reached(reader: Reader, body: Function) -> list[Variable]:
    seen: dict[Global, None] = {body: None}
    pending = [body]
    while pending:
        for operand in (operand for each in pending.pop().instructions() for operand in each.operands):
            reader.spend(4)  # many kernels can share one large function
            for named in globals_in(operand):
                if isinstance(named, Function) and named not in seen:
                    pending.append(named)
                seen[named] = None
    return [each for each in seen if isinstance(each, Variable) and each in reader.zeroed_locals]

"""Writes the instructions that only compute.

A device need have no integers but those of 32 and 64 bits. A narrower one lies in the next of those, with zeros above
its own bits. So does a half, and a double where the device has none. A pointer is an integer of 64 bits.
"""

from collections.abc import Callable

from cruller.analysis.calls import intrinsic_name
from cruller.analysis.shapes import gep_terms
from cruller.frontend.errors import BuildError
from cruller.ir import intrinsics
from cruller.ir.constants import Aggregate, Constant, Integer, Real
from cruller.ir.ops import FLOAT_BINARY, INTEGER_BINARY, Op
from cruller.ir.types import DOUBLE, FLOAT, I1, I32, I64, StructType, Type, VectorType, bit_width
from cruller.ir.values import Instruction, Value
from cruller.targets.vulkan import calls
from cruller.targets.vulkan.spirv.module import Id, Module, bits_of
from cruller.targets.vulkan.spirv.numbers import Capability, Code, Decoration, Glsl
from cruller.targets.vulkan.state import VulkanKernel

_UNSIGNED = {
    **{Op.ADD: Code.IAdd, Op.SUB: Code.ISub, Op.MUL: Code.IMul, Op.SHL: Code.ShiftLeftLogical},
    **{Op.UDIV: Code.UDiv, Op.UREM: Code.UMod, Op.LSHR: Code.ShiftRightLogical},
    **{Op.AND: Code.BitwiseAnd, Op.OR: Code.BitwiseOr, Op.XOR: Code.BitwiseXor},
}
_MAY_GROW = (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.LSHR)  # a shift by too much may give anything
_LOGICAL = {Op.AND: Code.LogicalAnd, Op.OR: Code.LogicalOr, Op.XOR: Code.LogicalNotEqual}
_FLOATING = {Op.FADD: Code.FAdd, Op.FSUB: Code.FSub, Op.FMUL: Code.FMul, Op.FNEG: Code.FNegate}
_RELATIONS = {"eq": "Equal", "ne": "NotEqual", "lt": "LessThan", "le": "LessThanEqual", "gt": "GreaterThan"}
_RELATIONS["ge"] = "GreaterThanEqual"
_GLSL = {
    **{"fabs": Glsl.FAbs, "floor": Glsl.Floor, "ceil": Glsl.Ceil, "trunc": Glsl.Trunc, "roundeven": Glsl.RoundEven},
    **{"minnum": Glsl.NMin, "maxnum": Glsl.NMax, "fma": Glsl.Fma, calls.MULTIPLY_ADD: Glsl.Fma},
    **{intrinsics.RSQRT_ESTIMATE: Glsl.InverseSqrt, "cruller.sqrt_estimate": Glsl.Sqrt},
    **{"cruller.exp2_estimate": Glsl.Exp2, "cruller.log2_estimate": Glsl.Log2},
}


class Arithmetic:
    def __init__(self, kernel: VulkanKernel, module: Module, variable: Callable[[Value], Id]) -> None:
        """`variable` gives the id of a value that is no constant."""
        self.kernel, self.module, self._variable = kernel, module, variable
        self.float_bits: set[int] = set()  # of the types that are in use

    def _is_float(self, type: Type) -> bool:
        return type is FLOAT or (type is DOUBLE and self.kernel.has("double"))

    def type(self, type: Type) -> Id:
        module = self.module
        if isinstance(type, VectorType):
            return module.type(Code.TypeVector, module.word, type.count)
        if isinstance(type, StructType):  # of a compare-exchange: the rest follows from its old value
            return self.type(type.fields[0])
        if self._is_float(type):
            self.float_bits.add(bit_width(type))
            module.capabilities |= {Capability.Float64} if type is DOUBLE else set()
            return module.type(Code.TypeFloat, bit_width(type))
        return module.bool if type is I1 else self._holder(type)

    def _holder(self, type: Type) -> Id:
        return self.module.word if bit_width(type) <= I32.bits else self.module.long

    def _float_type(self, type: Type) -> Id:
        if not self._is_float(type):
            name = self.kernel.signature.name
            raise BuildError(f"error: the kernel '{name}' works with the type {type}, and this device does not have it")
        return self.type(type)

    def value(self, value: Value) -> Id:
        module, type = self.module, value.type
        if not isinstance(value, Constant):
            return self._variable(value)
        if isinstance(value, Aggregate):
            return module.constant(Code.ConstantComposite, self.type(type), *map(self.value, value.operands))
        if not isinstance(value, Integer | Real):
            return module.constant(Code.ConstantNull, self.type(type))
        if type is I1:
            return module.constant(Code.ConstantTrue if bits_of(value) else Code.ConstantFalse, module.bool)
        return module.number(self.type(type), bits_of(value), type is DOUBLE)

    def unsigned(self, value: Value, holder: Id | None = None) -> Id:
        """Its bits as an integer, in that type or else in its own."""
        module, own, id = self.module, self._holder(value.type), self.value(value)
        if value.type is I1:
            return module.emit(Code.Select, holder or own, id, *(module.number(holder or own, each) for each in (1, 0)))
        id = module.emit(Code.Bitcast, own, id) if self._is_float(value.type) else id
        return id if holder in (None, own) else module.emit(Code.UConvert, holder or own, id)

    def _signed(self, value: Value, holder: Id | None = None) -> Id:
        module, own, id = self.module, self._holder(value.type), self.unsigned(value)
        if spare := -bit_width(value.type) % I32.bits:
            up = module.emit(Code.ShiftLeftLogical, own, id, module.uint(spare))
            id = module.emit(Code.ShiftRightArithmetic, own, up, module.uint(spare))
        return id if holder in (None, own) else module.emit(Code.SConvert, holder or own, id)

    def from_bits(self, id: Id, type: Type, may_have_more: bool = False) -> Id:
        module, holder, bits = self.module, self._holder(type), bit_width(type)
        if may_have_more and bits % I32.bits:
            id = module.emit(Code.BitwiseAnd, holder, id, module.number(holder, (1 << bits) - 1))
        if type is I1:
            return module.emit(Code.INotEqual, module.bool, id, module.uint(0))
        return module.emit(Code.Bitcast, self.type(type), id) if self._is_float(type) else id

    def _exact(self, id: Id) -> Id:
        return self.module.decorate(id, Decoration.NoContraction)

    def compute(self, instruction: Instruction) -> Id:
        module, op, type, operands = self.module, instruction.op, instruction.type, instruction.operands
        if op in INTEGER_BINARY:
            return self._integer(op, *operands)
        if op in _FLOATING:
            return self._exact(module.emit(_FLOATING[op], self._float_type(type), *map(self.value, operands)))
        match op:
            case Op.ICMP:
                predicate = instruction.predicate
                code = Code[(predicate[:-2].upper() or "I") + _RELATIONS[predicate[-2:]]]
                return module.emit(
                    code, module.bool, *map(self._signed if predicate[0] == "s" else self.unsigned, operands)
                )
            case Op.FCMP:
                return self._compare_floats(instruction.predicate, *operands)
            case Op.SELECT:
                return module.emit(Code.Select, self.type(type), *map(self.value, operands))
            case Op.FREEZE:
                return self.value(operands[0])
            case Op.GEP:
                return self._address(instruction)
            case Op.EXTRACTELEMENT:
                return module.emit(Code.CompositeExtract, module.word, self.value(operands[0]), _literal(operands[1]))
            case Op.INSERTELEMENT:
                whole, part = map(self.value, operands[:2])
                return module.emit(Code.CompositeInsert, self.type(type), part, whole, _literal(operands[2]))
            case Op.EXTRACTVALUE:
                exchange = operands[0]
                assert isinstance(exchange, Instruction)
                old, expected = self.value(exchange), self.value(exchange.operands[1])
                return module.emit(Code.IEqual, module.bool, old, expected) if type is I1 else old
            case Op.CALL:
                return self._call(instruction)
        return self._convert(op, operands[0], type)

    def _integer(self, op: Op, x: Value, y: Value) -> Id:
        module, holder = self.module, self._holder(x.type)
        if x.type is I1 and op in _LOGICAL:
            return module.emit(_LOGICAL[op], module.bool, self.value(x), self.value(y))
        if op in _UNSIGNED:
            result = module.emit(_UNSIGNED[op], holder, self.unsigned(x), self.unsigned(y))
        elif op is Op.ASHR:
            result = module.emit(Code.ShiftRightArithmetic, holder, self._signed(x), self.unsigned(y))
        else:
            result = module.emit(Code.SDiv, holder, dividend := self._signed(x), divisor := self._signed(y))
            if op is Op.SREM:  # Vulkan's own is undefined for negative numbers
                result = module.emit(Code.ISub, holder, dividend, module.emit(Code.IMul, holder, result, divisor))
        return self.from_bits(result, x.type, op in _MAY_GROW or op not in _UNSIGNED)

    def _compare_floats(self, predicate: str, x: Value, y: Value) -> Id:
        module, _ = self.module, self._float_type(x.type)
        if predicate in ("true", "false"):
            return module.constant(Code.ConstantTrue if predicate == "true" else Code.ConstantFalse, module.bool)
        if predicate in ("ord", "uno"):
            each = [module.emit(Code.IsNan, module.bool, self.value(value)) for value in (x, y)]
            has_nan = module.emit(Code.LogicalOr, module.bool, *each)
            return has_nan if predicate == "uno" else module.emit(Code.LogicalNot, module.bool, has_nan)
        code = Code[f"F{'Ord' if predicate[0] == 'o' else 'Unord'}{_RELATIONS[predicate[1:]]}"]
        return module.emit(code, module.bool, self.value(x), self.value(y))

    def _address(self, gep: Instruction) -> Id:
        module, long, (terms, constant) = self.module, self.module.long, gep_terms(gep)
        steps = [
            module.emit(Code.IMul, long, self._signed(index, long), module.number(long, unit)) for index, unit in terms
        ]
        address = self.value(gep.operands[0])
        for step in steps + [module.number(long, constant % (1 << I64.bits))] * bool(constant):
            address = module.emit(Code.IAdd, long, address, step)
        return address

    def _convert(self, op: Op, x: Value, type: Type) -> Id:
        module, holder = self.module, self._holder(type)
        if op in (Op.SITOFP, Op.UITOFP):
            code, number = (Code.ConvertSToF, self._signed) if op is Op.SITOFP else (Code.ConvertUToF, self.unsigned)
            return module.emit(code, self._float_type(type), number(x))
        if op in (Op.FPTOSI, Op.FPTOUI, Op.FPEXT, Op.FPTRUNC):
            self._float_type(x.type)
            if op in (Op.FPEXT, Op.FPTRUNC):
                return self._exact(module.emit(Code.FConvert, self._float_type(type), self.value(x)))
            code = Code.ConvertFToS if op is Op.FPTOSI else Code.ConvertFToU
            return self.from_bits(module.emit(code, holder, self.value(x)), type, True)
        if op is Op.SEXT:
            return self.from_bits(self._signed(x, holder), type, True)
        if op in FLOAT_BINARY:
            raise LookupError(f"SPIR-V has no exact '{op}'")
        return self.from_bits(self.unsigned(x, holder), type, bit_width(type) < bit_width(x.type))

    def _call(self, call: Instruction) -> Id:
        module, word, arguments = self.module, self.module.word, list(map(self.value, call.arguments))
        name = intrinsic_name(call) or ".".join(call.callee_name.split(".")[:2])
        if name in _GLSL:
            return self._exact(module.glsl(_GLSL[name], self._float_type(call.type), *arguments))
        match name:
            case calls.DIVIDE | intrinsics.RECIPROCAL_ESTIMATE:
                one = self.value(Real(FLOAT, "1.0"))
                return self._exact(module.emit(Code.FDiv, self.type(FLOAT), *[one, *arguments][-2:]))
            case "ctpop" | "bitreverse":
                return module.emit(Code.BitCount if name == "ctpop" else Code.BitReverse, word, arguments[0])
            case "ctlz":  # each finds bit -1 in zero
                return module.emit(Code.ISub, word, module.uint(31), module.glsl(Glsl.FindUMsb, word, arguments[0]))
            case "cttz":
                return module.glsl(Glsl.UMin, word, module.glsl(Glsl.FindILsb, word, arguments[0]), module.uint(32))
        raise BuildError(
            f"error: the kernel '{self.kernel.signature.name}' calls '{call.callee_name}', which Vulkan lacks"
        )


def _literal(value: Value) -> int:
    assert isinstance(value, Integer)
    return value.value

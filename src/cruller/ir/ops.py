"""The operations, each with its operands in order."""

from enum import StrEnum


class Op(StrEnum):
    # left, right
    ADD = "add"
    SUB = "sub"
    MUL = "mul"
    UDIV = "udiv"
    SDIV = "sdiv"
    UREM = "urem"
    SREM = "srem"
    SHL = "shl"
    LSHR = "lshr"
    ASHR = "ashr"
    AND = "and"
    OR = "or"
    XOR = "xor"
    FADD = "fadd"
    FSUB = "fsub"
    FMUL = "fmul"
    FDIV = "fdiv"
    FREM = "frem"
    ICMP = "icmp"
    FCMP = "fcmp"
    # value
    FNEG = "fneg"
    FREEZE = "freeze"
    TRUNC = "trunc"
    ZEXT = "zext"
    SEXT = "sext"
    FPTRUNC = "fptrunc"
    FPEXT = "fpext"
    FPTOUI = "fptoui"
    FPTOSI = "fptosi"
    UITOFP = "uitofp"
    SITOFP = "sitofp"
    PTRTOINT = "ptrtoint"
    INTTOPTR = "inttoptr"
    BITCAST = "bitcast"
    ADDRSPACECAST = "addrspacecast"

    SELECT = "select"  # condition, if true, if false
    PHI = "phi"  # a value for each of `incoming_blocks`
    CALL = "call"  # arguments..., callee
    VA_ARG = "va_arg"  # list
    EXTRACTELEMENT = "extractelement"  # vector, index
    INSERTELEMENT = "insertelement"  # vector, element, index
    SHUFFLEVECTOR = "shufflevector"  # first, second, constant indices
    EXTRACTVALUE = "extractvalue"  # aggregate
    INSERTVALUE = "insertvalue"  # aggregate, member

    ALLOCA = "alloca"  # nothing, or a count
    GEP = "getelementptr"  # base, indices...
    LOAD = "load"  # address
    STORE = "store"  # value, address
    ATOMICRMW = "atomicrmw"  # address, value
    CMPXCHG = "cmpxchg"  # address, expected, new
    FENCE = "fence"

    RET = "ret"  # nothing, or a value
    BR = "br"  # target; or condition, if true, if false
    SWITCH = "switch"  # value, default, then each case's constant and block
    INDIRECTBR = "indirectbr"  # address, then the blocks that it may be; only C has it
    UNREACHABLE = "unreachable"

    # Exceptions, which kernels do not have.
    INVOKE = "invoke"  # arguments..., the block to return to, the block to unwind to, callee
    LANDINGPAD = "landingpad"  # a pointer for each `catch`, an array for each `filter`; `cleanup` is a flag
    RESUME = "resume"  # exception

    DEBUG_RECORD = "#dbg"  # tells a debugger where a variable is; walks pass over it


DIVISIONS = frozenset({Op.UDIV, Op.SDIV, Op.UREM, Op.SREM})
INTEGER_BINARY = DIVISIONS | {Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.LSHR, Op.ASHR, Op.AND, Op.OR, Op.XOR}
FLOAT_BINARY = frozenset({Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Op.FREM})
BINARY = INTEGER_BINARY | FLOAT_BINARY
CASTS = frozenset(
    {Op.TRUNC, Op.ZEXT, Op.SEXT, Op.FPTRUNC, Op.FPEXT, Op.FPTOUI, Op.FPTOSI, Op.UITOFP, Op.SITOFP}
    | {Op.PTRTOINT, Op.INTTOPTR, Op.BITCAST, Op.ADDRSPACECAST}
)
TERMINATORS = frozenset({Op.RET, Op.BR, Op.SWITCH, Op.INDIRECTBR, Op.UNREACHABLE, Op.INVOKE, Op.RESUME})
CALLS = frozenset({Op.CALL, Op.INVOKE})
ATOMICS = frozenset({Op.ATOMICRMW, Op.CMPXCHG})
ACCESSES = ATOMICS | {Op.LOAD, Op.STORE}
# The result depends on the operands alone.
ARITHMETIC = (BINARY | CASTS) | {
    *(Op.ICMP, Op.FCMP, Op.FNEG, Op.FREEZE, Op.SELECT, Op.GEP),
    *(Op.EXTRACTELEMENT, Op.INSERTELEMENT, Op.SHUFFLEVECTOR, Op.EXTRACTVALUE, Op.INSERTVALUE),
}
FAST_MATH_FLAGS = frozenset({"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})

"""Cruller's public interface for passes: all that a pass needs, and nothing else is stable. See docs/passes.md."""

from cruller.analysis.loops import Loop, Loops
from cruller.ir.builder import Builder
from cruller.ir.constants import Constant, Integer, Real
from cruller.ir.dominators import Dominators
from cruller.ir.metadata import Position
from cruller.ir.ops import Op
from cruller.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    I1,
    I8,
    I16,
    I32,
    I64,
    POINTER,
    VOID,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
)
from cruller.ir.values import Argument, Block, Function, Instruction, IRError, Module, Value, Variable
from cruller.opencl.cxx_names import readable_name
from cruller.opt.definition import function_pass, module_pass
from cruller.opt.functions import (
    constant,
    helper,
    pointer_type,
    report,
    skip_if,
    split_block,
    string,
    vector_type,
    zero,
)

__all__ = [
    "DOUBLE",
    "FLOAT",
    "HALF",
    "I1",
    "I8",
    "I16",
    "I32",
    "I64",
    "POINTER",
    "VOID",
    "Argument",
    "Block",
    "Builder",
    "Constant",
    "Dominators",
    "FloatType",
    "Function",
    "IRError",
    "Instruction",
    "IntType",
    "Integer",
    "Loop",
    "Loops",
    "Module",
    "Op",
    "PointerType",
    "Position",
    "Real",
    "Type",
    "Value",
    "Variable",
    "VectorType",
    "constant",
    "function_pass",
    "helper",
    "module_pass",
    "pointer_type",
    "readable_name",
    "report",
    "skip_if",
    "split_block",
    "string",
    "vector_type",
    "zero",
]

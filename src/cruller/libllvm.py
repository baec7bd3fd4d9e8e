"""The functions of llvmlite's native library that every compilation needs.

`llvmlite.binding` has these and many more, but importing it takes three times as long as loading LLVM. Both may be used
in one process, on objects of their own. Errors are raised as there.
"""

import ctypes
import os
import re
from _thread import RLock
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_bool, c_char_p, c_int, c_size_t, c_void_p
from functools import cache
from typing import Any

import llvmlite

_TEXT, _POINTER = c_char_p, c_void_p
# The result, then the parameters. A function that is not here takes only pointers, and gives nothing.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "ContextCreate": (_POINTER,),
    "ParseAssembly": (_POINTER, _POINTER, _TEXT, _POINTER),
    "ParseBitcode": (_POINTER, _POINTER, _TEXT, c_size_t, _POINTER),
    "VerifyModule": (c_int, _POINTER, _POINTER),
    "GetTargetFromTriple": (_POINTER, _TEXT, _POINTER),
    "CreateTargetMachine": (_POINTER, _POINTER, _TEXT, _TEXT, _TEXT, c_int, _TEXT, _TEXT, c_int, c_int, _TEXT),
    "CreateTargetMachineData": (_POINTER, _POINTER),
    "TargetMachineEmitToMemory": (_POINTER, _POINTER, _POINTER, c_int, _POINTER),
    "GetBufferStart": (_POINTER, _POINTER),
    "GetBufferSize": (c_size_t, _POINTER),
    "CreatePipelineTuningOptions": (_POINTER,),
    "PTOSetLoopInterleaving": (None, _POINTER, c_bool),
    "PTOSetLoopVectorization": (None, _POINTER, c_bool),
    "PTOSetSLPVectorization": (None, _POINTER, c_bool),
    "PTOSetLoopUnrolling": (None, _POINTER, c_bool),
    "CreatePassBuilder": (_POINTER, _POINTER, _POINTER),
    "CreateNewModulePassManager": (_POINTER,),
    "buildPerModuleDefaultPipeline": (_POINTER, _POINTER, c_int),
}
# By the names that llvmlite gives them.
_PASSES = {
    "aggressive_dce": "ADCE",
    "aggressive_instcombine": "AggressiveInstCombine",
    "always_inliner": "AlwaysInliner",
    "argument_promotion": "ArgumentPromotion",
    "break_critical_edges": "BreakCriticalEdges",
    "constant_merge": "ConstantMerge",
    "dead_arg_elimination": "DeadArgumentElimination",
    "dead_code_elimination": "DCE",
    "dead_store_elimination": "DSE",
    "global_dead_code_eliminate": "GlobalDCE",
    "global_opt": "GlobalOpt",
    "instruction_combine": "InstCombine",
    "instruction_namer": "InstructionNamer",
    "ipsccp": "IPSCCP",
    "jump_threading": "JumpThreading",
    "lcssa": "LCSSA",
    "loop_deletion": "LoopDeletion",
    "loop_rotate": "LoopRotate",
    "loop_simplify": "LoopSimplify",
    "loop_strength_reduce": "LoopStrengthReduce",
    "loop_unroll": "LoopUnroll",
    "lower_switch": "LowerSwitch",
    "mem_copy_opt": "MemCpyOpt",
    "new_gvn": "NewGVN",
    "post_order_function_attributes": "PostOrderFunctionAttrs",
    "reassociate": "Reassociate",
    "register_to_memory": "RegToMem",
    "sccp": "SCCP",
    "simplify_cfg": "SimplifyCFG",
    "sinking": "Sinking",
    "sroa": "SROA",
    "strip_symbols": "StripSymbols",
    "tail_call_elimination": "TailCallElim",
    "unify_function_exit_nodes": "UnifyFunctionExitNodes",
}
_lock = RLock()  # threads share the machines


@cache
def _library() -> ctypes.CDLL:
    path = os.path.join(os.path.dirname(llvmlite.__file__), "binding", "libllvmlite.so")
    if open_library := getattr(ctypes.CDLL(None), "dlopen", None):
        open_library(os.fsencode(path), os.RTLD_NOW)  # unlike CDLL, this lets Python's other threads go on
    return ctypes.CDLL(path)


def _call(name: str, *arguments: Any) -> Any:
    with _lock:
        function = getattr(_library(), f"LLVMPY_{name}")
        if function.argtypes is None:
            function.restype, *parameters = _SIGNATURES.get(name) or (None, *[_POINTER] * len(arguments))
            function.argtypes = parameters
        return function(*arguments)


def _call_for_text(name: str, *arguments: Any) -> tuple[Any, str]:
    """Gives the result too. The function's last parameter is for a text that it may allocate."""
    text = c_char_p()
    result = _call(name, *arguments, byref(text))
    try:
        return result, (text.value or b"").decode(errors="replace")
    finally:
        _call("DisposeString", text)


def set_option(option: str) -> None:
    """One of LLVM's command line. It holds for the whole process."""
    _call("SetCommandLine", b"cruller", option.encode())


def process_triple() -> str:
    return _call_for_text("GetProcessTriple")[1]


@cache
def _initialize(kind: str) -> None:
    _call(f"Initialize{kind}")


def with_files_first(text: str) -> str:
    """LLVM 22 may abort if imported entities name files that it has not yet read. No line's number changes."""
    if (first := text.find("= !DIImportedEntity(")) < 0:
        return text
    start, file = text.rfind("\n", 0, first) + 1, re.compile(r"^!\d+ = !DIFile\(.*\)\r?$", re.MULTILINE)
    return text[:start] + " ".join([*file.findall(text, start), file.sub("", text[start:])])


class Machine:
    """A target machine. It lasts as long as the process."""

    def __init__(self, triple: str, cpu: str, features: str, level: int, relocation: str) -> None:
        for kind in ("AllTargetInfos", "AllTargets", "AllTargetMCs", "AllAsmPrinters"):
            _initialize(kind)
        target, error = _call_for_text("GetTargetFromTriple", triple.encode())
        if not target:
            raise RuntimeError(error)
        names = triple.encode(), cpu.encode(), features.encode()
        self.pointer: int = _call(
            "CreateTargetMachine", target, *names, level, relocation.encode(), b"small", 0, 0, b""
        )
        if not self.pointer:
            raise RuntimeError(f"LLVM has no machine for {triple}")
        layout = _call("CreateTargetMachineData", self.pointer)
        self.target_data = _call_for_text("CopyStringRepOfTargetData", layout)[1]
        _call("DisposeTargetData", layout)

    def emit_object(self, module: "Module") -> bytes:
        return self._emit(module, is_object=True)

    def emit_assembly(self, module: "Module") -> str:
        return self._emit(module, is_object=False).decode()

    def _emit(self, module: "Module", is_object: bool) -> bytes:
        buffer, error = _call_for_text("TargetMachineEmitToMemory", self.pointer, module.pointer, is_object)
        if not buffer:
            raise RuntimeError(error)
        try:
            return ctypes.string_at(_call("GetBufferStart", buffer), _call("GetBufferSize", buffer))
        finally:
            _call("DisposeMemoryBuffer", buffer)


class Module:
    """Read from text or from bitcode, into a context of its own. It lasts for one `with` statement."""

    def __init__(self, content: str | bytes) -> None:
        self._context: int = _call("ContextCreate")
        if isinstance(content, str):
            text = with_files_first(content).encode()
            kind, (pointer, error) = "IR", _call_for_text("ParseAssembly", self._context, text)
        else:
            kind, (pointer, error) = "bitcode", _call_for_text("ParseBitcode", self._context, content, len(content))
        if error or not pointer:
            _call("ContextDispose", self._context)
            raise RuntimeError(f"LLVM {kind} parsing error\n{error}")
        self.pointer: int = pointer

    def __enter__(self) -> "Module":
        return self

    def __exit__(self, *_: object) -> None:
        _call("DisposeModule", self.pointer)
        _call("ContextDispose", self._context)
        del self.pointer

    def __str__(self) -> str:
        return _call_for_text("PrintModuleToString", self.pointer)[1]

    def as_bitcode(self) -> bytes:
        start, size = c_void_p(), c_size_t()
        _call("WriteBitcodeToString", self.pointer, byref(start), byref(size))
        if not start:
            raise MemoryError
        try:
            return ctypes.string_at(start, size.value)
        finally:
            _call("DisposeString", start)

    def verify(self) -> None:
        is_broken, message = _call_for_text("VerifyModule", self.pointer)
        if is_broken:
            raise RuntimeError(message)

    def run_pass(self, machine: Machine, name: str) -> None:
        with _pass_builder(machine, vectorizes=False, unrolls=True) as builder:
            adder, passes = f"module_Add{_PASSES[name]}Pass", _call("CreateNewModulePassManager")
            _call(adder, passes)
            self._run(passes, builder)

    def run_pipeline(self, machine: Machine, level: int, vectorizes: bool = False, unrolls: bool = True) -> None:
        with _pass_builder(machine, vectorizes, unrolls) as builder:
            self._run(_call("buildPerModuleDefaultPipeline", builder, level), builder)

    def _run(self, passes: int, builder: int) -> None:
        _call("RunNewModulePassManager", passes, self.pointer, builder)
        _call("DisposeNewModulePassManger", passes)  # as it is spelled there


def warm_up() -> None:
    """Loads LLVM, and has it make the tables that it makes at first use. Other threads go on meanwhile."""
    machine = Machine(process_triple(), "", "", 0, "pic")
    with Module("define void @nothing() { ret void }") as module:
        module.run_pass(machine, "sroa")
        machine.emit_object(module)


@contextmanager
def _pass_builder(machine: Machine, vectorizes: bool, unrolls: bool) -> Iterator[int]:
    options = _call("CreatePipelineTuningOptions")
    for name in ("LoopVectorization", "SLPVectorization", "LoopInterleaving"):
        _call(f"PTOSet{name}", options, vectorizes)
    _call("PTOSetLoopUnrolling", options, unrolls)
    builder = _call("CreatePassBuilder", machine.pointer, options)
    try:
        yield builder
    finally:
        _call("DisposePassBuilder", builder)
        _call("DisposePipelineTuningOptions", options)

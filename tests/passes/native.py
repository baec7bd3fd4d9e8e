"""Runs IR in this process, to compare a function before and after a pass."""

import ctypes

import llvmlite.binding as llvm

from cruller.ir.verifier import verify_module


def run_natively(module, words):
    """What `void @f(ptr)` makes of an array."""
    verify_module(module)
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine, words = llvm.Target.from_default_triple().create_target_machine(opt=0), words.copy()
    with llvm.create_mcjit_compiler(llvm.parse_assembly(str(module)), machine) as engine:
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("f"))(words.ctypes.data)
    return words

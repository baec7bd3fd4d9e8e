"""Reads any kind of file that `cruller opt` takes into a module."""

import codecs
import os
import re
import sys
from collections.abc import Sequence

from cruller.frontend import clang, spirv
from cruller.frontend.errors import InputError
from cruller.frontend.options import parse_options
from cruller.ir.values import Module
from cruller.opt.c_source import compile_c, compile_cpp
from cruller.opt.llvm_text import plain_kernels, read_llvm, triple_for

LANGUAGES = ("cl", "c", "cpp", "ll", "bc", "spv")
_OTHER_CPP_EXTENSIONS = ("cc", "cxx", "c++")

_LLVM_LINE = re.compile(rb"^(; ModuleID|source_filename =|target \w+ =|define |declare |@\S+ =)", re.MULTILINE)
_CPP_LINE = re.compile(rb"^(#include <\w+>|template ?<|(using )?namespace \w)", re.MULTILINE)
_KERNEL = re.compile(rb"\b(__)?kernel\s+(void|__attribute__)\b")


def language_of(content: bytes, name: str) -> str:
    """By the file's first bytes, else by its extension, else by the look of its text."""
    if content.startswith(clang.BITCODE_MAGICS) or spirv.is_spirv(content):
        return "spv" if spirv.is_spirv(content) else "bc"
    if (extension := os.path.splitext(name)[1][1:].lower()) in LANGUAGES:
        return extension
    if extension in _OTHER_CPP_EXTENSIONS:
        return "cpp"
    if extension == "rs":
        raise InputError(f"{name}: error: Rust is read as LLVM's IR: make that with `rustc --emit=llvm-ir`")
    looks = {"ll": _LLVM_LINE, "cl": _KERNEL, "cpp": _CPP_LINE}
    return next((language for language, look in looks.items() if look.search(content)), "c")


def read_input(content: bytes, name: str, language: str, options: Sequence[str]) -> Module:
    """`options` go to the compiler of a source file. Its warnings go to stderr."""
    if language in ("cl", "spv"):
        parsed = parse_options(options)
        try:
            made = clang.translate(content, parsed, name=name) if language == "cl" else spirv.translate(content, parsed)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        sys.stderr.write(made.log)
        return plain_kernels(read_llvm(made.bitcode, name))
    if language in ("c", "cpp"):
        compiler = compile_c if language == "c" else compile_cpp
        content, log = compiler(content, name, triple_for(Module()), ["-gline-tables-only", *options])
        sys.stderr.write(log)
    return read_llvm(_text(content, name) if language == "ll" else content, name)


def _text(content: bytes, name: str) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    if b"\0" in content:
        line = content.count(b"\n", 0, content.index(b"\0")) + 1
        raise InputError(f"{name}:{line}: error: a zero byte: this is not LLVM's text")
    # In a string, LLVM's escape gives the same byte; in a comment it does no harm.
    return re.sub(rb"[\x80-\xff]", lambda byte: b"\\%02X" % byte[0][0], content.removeprefix(codecs.BOM_UTF8)).decode()

"""Makes SPIR-V modules as users do: with clang and llvm-spirv, or with spirv-as."""

import subprocess

CLANG, TRANSLATOR, ASSEMBLER = "clang-15", "llvm-spirv-15", "spirv-as"


class ProducerError(Exception):
    """The producer refused its input, or crashed."""


def _filter(command, data):
    outcome = subprocess.run(command, input=data, capture_output=True)
    if outcome.returncode:
        raise ProducerError(f"{command[0]}: {outcome.stderr.decode(errors='replace')[:2000]}")
    return outcome.stdout


def compile_spirv(source, *options, version="1.4"):
    """`options` are clang's. The default is OpenCL C 1.2 at -O0."""
    front_end = [CLANG, "-c", "-x", "cl", "-target", "spir64", "-O0", "-emit-llvm", "-w"]
    bitcode = _filter([*front_end, "-Xclang", "-no-opaque-pointers", *options, "-o", "-", "-"], source.encode())
    return _filter([TRANSLATOR, f"--spirv-max-version={version}", "-o", "-", "-"], bitcode)


def assemble(text, version="1.4"):
    return _filter([ASSEMBLER, "--target-env", f"spv{version}", "-o", "-", "-"], text.encode())

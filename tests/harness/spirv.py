"""Makes SPIR-V modules as users do: with clang and llvm-spirv, or with spirv-as.

As a program, it compiles standard input to standard output, with its arguments as clang's options.
"""

import subprocess
import sys

CLANG, TRANSLATOR, ASSEMBLER = "clang-15", "llvm-spirv-15", "spirv-as"
_NAMES = ("no_integer_wrap_decoration", "linkonce_odr", "bit_instructions", "integer_dot_product", "subgroup_rotate")
_EXTENSIONS = [f"--spirv-ext={','.join(f'+SPV_KHR_{name}' for name in _NAMES)}"]


class ProducerError(Exception):
    """The producer refused its input, or crashed."""


def _filter(command, data):
    outcome = subprocess.run(command, input=data, capture_output=True)
    if outcome.returncode:
        raise ProducerError(f"{command[0]}: {outcome.stderr.decode(errors='replace')[:2000]}")
    return outcome.stdout


def compile_spirv(source, *options, version="1.4"):
    """`options` are clang's. The default is OpenCL C 1.2 at -O0."""
    front_end = [CLANG, "-c", "-x", "cl", "-target", "spir64", "-O0", "-emit-llvm", "-w", "-Xclang", "-cl-ext=+all"]
    bitcode = _filter([*front_end, "-Xclang", "-no-opaque-pointers", *options, "-o", "-", "-"], source.encode())
    return _filter([TRANSLATOR, f"--spirv-max-version={version}", *_EXTENSIONS, "-o", "-", "-"], bitcode)


def assemble(text, version="1.4"):
    return _filter([ASSEMBLER, "--target-env", f"spv{version}", "-o", "-", "-"], text.encode())


if __name__ == "__main__":
    sys.stdout.buffer.write(compile_spirv(sys.stdin.read(), *sys.argv[1:]))

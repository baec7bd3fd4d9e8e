"""PTX for NVIDIA's GPUs. NVIDIA's driver turns it into machine code when it is loaded."""

from cruller.targets.cuda.pipeline import compile_kernel, emit_assembly, emit_ir

__all__ = ["compile_kernel", "emit_assembly", "emit_ir"]

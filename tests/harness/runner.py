"""Builds a kernel and runs it on NumPy arrays."""

import contextlib
import os
import shlex
from importlib import import_module

import numpy as np
import pyopencl as cl

from cruller.frontend.spirv import is_spirv
from cruller.opencl.abi import DeviceKind
from harness.arguments import Guarded, Local, Window, array_of
from harness.spirv import compile_spirv


def find_device(platform_name=None):
    """The first device of the platform of that name, by default the one under test."""
    platform_name = platform_name or os.environ.get("CRULLER_TEST_PLATFORM", "Cruller")
    platforms = {platform.name: platform for platform in cl.get_platforms()}
    if platform_name not in platforms:
        raise LookupError(f"no platform is named {platform_name!r}: there are {sorted(platforms)}")
    return platforms[platform_name].get_devices()[0]


def kind_of(device):
    if device.platform.name != "Cruller Vulkan":
        return DeviceKind.CPU if device.platform.name == "Cruller" else DeviceKind.CUDA
    lacks = DeviceKind.NO_DOUBLE * (not device.double_fp_config)
    return DeviceKind.VULKAN | lacks | DeviceKind.NO_LONG_ATOMICS * ("int64_base_atomics" not in device.extensions)


@contextlib.contextmanager
def changed_settings(settings):
    """Touches no other variable, as threads of other libraries may be reading them."""
    before = {name: os.environ.get(name) for name in settings or ()}
    os.environ.update(settings or ())
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _is_module(source):
    return isinstance(source, bytes) and is_spirv(source)


class Runner:
    def __init__(self, queue, tier=None):
        """`tier` has settings that choose the code of the kernels that it launches itself."""
        self.queue, self.context, self.tier = queue, queue.context, tier

    def build(self, source, options=""):
        """`source` (text or bytes) and `options` reach the driver untouched by PyOpenCL's cache and flags.

        It may be SPIR-V. With CRULLER_TEST_SPIRV set to clang's options, such as -O0, text is made into that first.
        """
        if isinstance(source, str) and (producer_options := os.environ.get("CRULLER_TEST_SPIRV")):
            source = compile_spirv(source, *producer_options.split(), *shlex.split(options))
        if _is_module(source):
            program = cl._cl._create_program_with_il(self.context, source)
        else:
            program = cl._cl._Program(self.context, source if isinstance(source, str) else bytes(source))
        with self._log_on_error(program):
            program._build(options=options.encode())
        return program

    def __call__(self, source, *arguments, **keywords):
        """Runs the source's only kernel, or the one named. Returns the first buffer's array.

        Arrays become buffers, and are updated in place; one that is passed twice is one buffer. NumPy scalars, arrays
        of no dimensions and bytes go by value, and None is a null pointer. `size` defaults to the first array's length.
        `source` may also be a built program.
        """
        with changed_settings(self.tier):
            return self._run(source, *arguments, **keywords)

    def _run(self, source, *arguments, size=None, local=None, offset=None, options="", kernel=None):
        program = self.build(source, options) if isinstance(source, str | bytes) else source
        (entry,) = [cl.Kernel(program, kernel)] if kernel else program.all_kernels()
        arrays = [array for argument in arguments if (array := array_of(argument)) is not None]
        buffers = {}
        values = [self._value(argument, buffers) for argument in arguments]
        for index, value in enumerate(values):
            entry.set_arg(index, value)
        size = len(arrays[0]) if size is None else size
        sizes = [(each,) if isinstance(each, int) else each for each in (size, local, offset)]
        with self._log_on_error(program):
            cl.enqueue_nd_range_kernel(self.queue, entry, *sizes).wait()
        if os.environ.get("CRULLER_TEST_PTX") and isinstance(source, str | bytes) and not _is_module(source):
            import_module("harness.ptx").check_launch(source, options, entry.function_name, *sizes[:2])
        for array, buffer in buffers.values():
            result = np.empty(array.shape, array.dtype)
            cl.enqueue_copy(self.queue, result, buffer)
            if array.flags.writeable:
                array[...] = result
        return arrays[0] if arrays else None

    @contextlib.contextmanager
    def _log_on_error(self, program):
        try:
            yield
        except cl.Error as error:
            error.add_note(program.get_build_info(self.queue.device, cl.program_build_info.LOG))
            raise

    def _value(self, argument, buffers):
        if isinstance(argument, Local):
            return cl.LocalMemory(argument.nbytes)
        array = array_of(argument)
        if array is None:
            return argument.tobytes() if isinstance(argument, np.ndarray) else argument
        if id(array) not in buffers:
            if isinstance(argument, Guarded):
                flags, contents = cl.mem_flags.USE_HOST_PTR, argument.place()
            else:
                flags, contents = cl.mem_flags.COPY_HOST_PTR, np.ascontiguousarray(array)
            buffers[id(array)] = array, cl.Buffer(self.context, flags, hostbuf=contents)
        _, buffer = buffers[id(array)]
        if isinstance(argument, Window):
            return buffer.get_sub_region(argument.offset, array.nbytes - argument.offset)
        return buffer

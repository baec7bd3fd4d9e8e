"""Run by `cruller doctor` as a program of its own: holds each Vulkan device to the CPU's results, kernel by kernel."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

_SOURCE = Path(__file__).with_suffix(".cl")
_ITEMS, _RESULTS = 4096, 16  # for each item
_SHAPES = (((_ITEMS,), (64,)), ((64, 64), (16, 8)), ((32, 8, 16), (5, 3, 2)))  # the last has smaller last groups
_NEAR = "near_"  # starts the name of a kernel whose results are floats that may differ a little
_TOLERANCE = 2.0**-19  # 16 ulp, which is the most that OpenCL allows any of them
_Words = NDArray[np.uint32]


class _Device:
    def __init__(self, device: cl.Device, options: list[str]) -> None:
        self.queue = cl.CommandQueue(cl.Context([device]))
        self.program = cl.Program(self.queue.context, _SOURCE.read_text()).build(["-cl-std=CL3.0", *options])

    def results(self, name: str, inputs: _Words) -> Iterator[_Words]:
        context, kernel, copy = self.queue.context, cl.Kernel(self.program, name), cl.mem_flags.COPY_HOST_PTR
        for size, local in _SHAPES:
            results = np.zeros(_ITEMS * _RESULTS, np.uint32)
            buffers = [cl.Buffer(context, copy, hostbuf=each) for each in (results, inputs)]
            kernel(self.queue, size, local, *buffers)
            cl.enqueue_copy(self.queue, results, buffers[0])
            yield results


def _agree(name: str, found: _Words, wanted: _Words) -> bool:
    if name.startswith(_NEAR):
        return np.allclose(found.view(np.float32), wanted.view(np.float32), _TOLERANCE, 0, equal_nan=True)
    return np.array_equal(found, wanted)


def _moves_memory(queue: cl.CommandQueue, inputs: _Words) -> bool:
    """Through a fill, a write of many pieces, a copy and a read."""
    large = np.tile(inputs, 1000)
    first, second = (cl.Buffer(queue.context, 0, large.nbytes + 3) for _ in range(2))
    cl.enqueue_fill_buffer(queue, second, np.full(1, 7, np.uint8), 0, second.size)
    cl.enqueue_copy(queue, first, large)
    cl.enqueue_copy(queue, second, first, byte_count=large.nbytes, dst_offset=1)
    cl.enqueue_copy(queue, found := np.empty(second.size, np.uint8), second)
    return found.tobytes() == b"\7" + large.tobytes() + b"\7\7"


def _test(device: cl.Device, cpu: cl.Device) -> tuple[bool, str]:
    extensions, inputs = device.extensions.split(), np.random.default_rng(0).integers(0, 1 << 32, _ITEMS, np.uint32)
    options = [f"-DHAS_{each}" for each in ("cl_khr_fp64", "cl_khr_int64_base_atomics") if each in extensions]
    options += ["-DHAS_SUBNORMAL_DOUBLES"] * bool(device.double_fp_config & cl.device_fp_config.DENORM)
    options += ["-cl-fp32-correctly-rounded-divide-sqrt"]
    own, model = _Device(device, options), _Device(cpu, options)
    names, wrong = own.program.kernel_names.split(";"), []
    for name in names:
        pairs = zip(own.results(name, inputs), model.results(name, inputs), strict=True)
        wrong += [name] * (not all(_agree(name, *pair) for pair in pairs))
    wrong += ["copies"] * (not _moves_memory(own.queue, inputs))
    verdict = f"wrong results in {', '.join(wrong)}" if wrong else f"{len(names)} kernels and the copies are right"
    return not wrong, f"{device.name}: {verdict}"


def main() -> None:
    platforms = cl.get_platforms()
    cpu = next(each for each in platforms if each.name == "Cruller").get_devices()[0]
    for device in (each.get_devices()[0] for each in platforms if each.name == "Cruller Vulkan"):
        try:
            print(json.dumps(_test(device, cpu)), flush=True)
        except cl.Error as error:
            print(json.dumps((False, f"{device.name}: {error}")), flush=True)


if __name__ == "__main__":
    main()

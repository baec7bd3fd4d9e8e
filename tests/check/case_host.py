"""Launches each kernel of the files that it is given, once, and reads its buffers back.

A launch has 64 items in groups of 16, unless `// launch: X Y / x y` stands in the kernel's first line. A buffer holds
64 elements that count from 0, and local memory 16. An integer is 64. A name's first word asks for other arguments.
Where a `.spv` file stands beside a source, its kernels run in place of the source's.
"""

import re
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

FLAGS = cl.mem_flags
TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "int": "i4", "uint": "u4", "long": "i8", "float": "f4"}
ACCESS = {"readonly": FLAGS.READ_ONLY, "writeonly": FLAGS.WRITE_ONLY}
IMAGE_SHAPES = {"image2d_t": (64, 4), "image2d_array_t": (64, 4, 2), "image3d_t": (64, 4, 2)}


def elements(type_name, count):
    scalar, lanes = re.match(r"(?:atomic_)?(\D*)(\d*)", type_name.rstrip("*")).groups()
    if scalar not in TYPES:
        return np.zeros(count * 8, np.int32)  # a struct of at most 32 bytes
    return np.arange(count * {"": 1, "3": 4}.get(lanes, lanes and int(lanes))).astype(TYPES[scalar])


def make_argument(context, kernel, index, earlier):
    name, type_name, space = (
        kernel.get_arg_info(index, getattr(cl.kernel_arg_info, key))
        for key in ("NAME", "TYPE_NAME", "ADDRESS_QUALIFIER")
    )
    word, spaces = name.partition("_")[0], cl.kernel_arg_address_qualifier
    if type_name in IMAGE_SHAPES:
        format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
        return cl.create_image(
            context, FLAGS.READ_WRITE, format, IMAGE_SHAPES[type_name], is_array="array" in type_name
        )
    if space == spaces.PRIVATE:
        return np.int32(64) if type_name == "int" else elements(type_name, 1).tobytes()
    if space == spaces.LOCAL:
        return cl.LocalMemory(elements(type_name, 16).nbytes)
    if word in ("null", "same"):
        return earlier[-1] if word == "same" else None
    if word == "upperhalf":
        return earlier[-1].get_sub_region(earlier[-1].size // 2, earlier[-1].size // 2)
    contents = elements(type_name, 64) * (word != "zeros")
    if word == "fresh":
        return cl.Buffer(context, FLAGS.READ_WRITE, contents.nbytes)
    return cl.Buffer(context, ACCESS.get(word, FLAGS.READ_WRITE) | FLAGS.COPY_HOST_PTR, hostbuf=contents)


def launch(queue, program, described, source):
    kernel = cl.Kernel(program, described.function_name)
    sizes = re.search(rf"void {kernel.function_name}\(.*// launch: ([\d ]+)/([\d ]+)", source)
    size, local = (tuple(map(int, each.split())) for each in (sizes.groups() if sizes else ("64", "16")))
    arguments = []
    for index in range(kernel.num_args):
        arguments.append(make_argument(queue.context, described, index, arguments))
        kernel.set_arg(index, arguments[-1])
    try:
        cl.enqueue_nd_range_kernel(queue, kernel, size, local).wait()
    except cl.Error:
        print(kernel.function_name, program.get_build_info(queue.device, cl.program_build_info.LOG))
    for argument in arguments:
        if isinstance(argument, cl.Buffer):
            cl.enqueue_copy(queue, np.empty(argument.size, np.uint8), argument)


def main():
    queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
    for path in map(Path, sys.argv[1:]):
        source = path.read_text()
        options = ["-w", "-cl-kernel-arg-info", *re.findall(r"// options: (.*)", source)]
        program = cl.Program(queue.context, source).build(options)
        kernels = program.all_kernels()
        if (module := path.with_suffix(".spv")).exists():
            program = cl.Program(queue.context, module.read_bytes()).build()
        for kernel in kernels:
            launch(queue, program, kernel, source)


if __name__ == "__main__":
    main()

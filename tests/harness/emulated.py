"""Runs kernels on the ARM64 driver under qemu, through the host program's `serve` command."""

import os
import select
import subprocess

import numpy as np
import pyopencl as cl

from harness.arguments import Guarded, Local, Window, array_of
from harness.host_programs import host_command
from harness.worker import WorkerError

VALUE, LOCAL, BUFFER = range(3)
GUARDS = {None: 0, "start": 1, "end": 2}


def _numbers(numbers):
    return np.array(() if numbers is None else numbers, np.uint64).tobytes()


def _argument_fields(argument, places):
    if isinstance(argument, Local):
        return _numbers(LOCAL), _numbers(argument.nbytes)
    if (array := array_of(argument)) is None:
        return _numbers(VALUE), bytes(8) if argument is None else bytes(memoryview(argument))
    offset = argument.offset if isinstance(argument, Window) else 0
    return map(_numbers, (BUFFER, places.index(id(array)), offset))


class Emulated:
    """Called like a `Runner`."""

    def __init__(self, settings, timeout=600):
        self.settings, self.timeout, self.process = settings, timeout, None

    def __call__(self, source, *arguments, size=None, local=None, offset=None, options="", kernel=None):
        buffers = {}
        for argument in arguments:
            if (array := array_of(argument)) is not None:
                buffers.setdefault(id(array), (array, argument.edge if isinstance(argument, Guarded) else None))
        arrays = [array for array, _ in buffers.values()]
        fields = [source.encode() if isinstance(source, str) else source, options.encode(), (kernel or "").encode()]
        fields += map(_numbers, (len(arrays[0]) if size is None else size, local, offset, len(buffers)))
        for array, edge in buffers.values():
            fields += _numbers(GUARDS[edge]), array.tobytes()
        fields.append(_numbers(len(arguments)))
        for argument in arguments:
            fields += _argument_fields(argument, list(buffers))
        self._send(fields)

        code, log = int.from_bytes(self._receive(), "little", signed=True), self._receive().decode(errors="replace")
        if code:
            raise WorkerError(f"{cl.status_code.to_string(code)}\n{log}")
        for array in arrays:
            result = np.frombuffer(self._receive(), array.dtype).reshape(array.shape)
            if array.flags.writeable:
                array[...] = result
        return arrays[0] if arrays else None

    def _send(self, fields):
        if self.process is None:
            command, settings = [*host_command("arm64"), "serve"], os.environ | self.settings
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=settings)
        self.process.stdin.write(_numbers(len(fields)) + b"".join(_numbers(len(field)) + field for field in fields))
        self.process.stdin.flush()
        if not select.select([self.process.stdout], [], [], self.timeout)[0]:
            self.process.kill()

    def _receive(self):
        size = self.process.stdout.read(8)
        if not size:
            raise WorkerError(f"died or hung, with status {self.close()}")
        return self.process.stdout.read(int.from_bytes(size, "little"))

    def close(self):
        process, self.process = self.process, None
        if process:
            process.communicate()
        return process and process.returncode

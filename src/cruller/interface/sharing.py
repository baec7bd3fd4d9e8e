"""Shares a GPU's arrays with PyTorch, CuPy and others through DLPack, without a copy."""

import ctypes
from ctypes import POINTER, byref, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from cruller.interface.driver import driver_function
from cruller.interface.errors import UsageError
from cruller.opencl.constants import ERRORS

if TYPE_CHECKING:
    import pyopencl as cl
    from pyopencl.array import Array

# DLPack's numbers, and its capsules' names.
_CUDA = 2
_DEFAULT_STREAM, _NO_STREAM = 1, -1
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_UNUSED, _USED = b"dltensor", b"used_dltensor"
_ERROR_NAMES = {code: name for name, code in ERRORS.items()}


class _ManagedTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("kind", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),  # in elements, or null
        ("byte_offset", c_uint64),
        ("manager", c_void_p),
        ("deleter", c_void_p),
    )


def _tensor_in(capsule: object) -> _ManagedTensor:
    open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return _ManagedTensor.from_address(open_capsule(capsule, _UNUSED))


def _check(status: int, action: str) -> None:
    if status:
        raise RuntimeError(f"{action} failed with {_ERROR_NAMES[status]}; CRULLER_LOG=1 shows why")


def _require_gpu(queue: "cl.CommandQueue | None") -> "cl.CommandQueue":
    if queue is None:
        raise UsageError("the array has no queue: give it one with `with_queue`")
    if (name := queue.device.platform.name) != "Cruller CUDA":
        raise UsageError(f"the queue's platform is {name!r}, and only 'Cruller CUDA' shares memory with CUDA")
    return queue


def _order(function: str, queue: "cl.CommandQueue", stream: Any) -> None:
    handle = stream if isinstance(stream, int) else stream.cuda_stream if hasattr(stream, "cuda_stream") else stream.ptr
    call = driver_function(function, c_int32, c_void_p, c_void_p)
    _check(call(_require_gpu(queue).int_ptr, handle), "ordering a queue and a stream")


def wait_for_stream(queue: "cl.CommandQueue", stream: Any) -> None:
    """What the queue gets from now on runs after all that the stream has: PyTorch's, CuPy's, or a handle."""
    _order("clWaitForStreamCRULLER", queue, stream)


def make_stream_wait(queue: "cl.CommandQueue", stream: Any) -> None:
    """What the stream gets from now on runs after all that the queue has."""
    _order("clMakeStreamWaitCRULLER", queue, stream)


def from_dlpack(tensor: Any, queue: "cl.CommandQueue") -> "Array":
    """A PyOpenCL array on the tensor's memory. The queue's later commands see all that was done to the tensor."""
    import numpy as np
    import pyopencl as cl
    from pyopencl.array import Array

    _require_gpu(queue)
    if tensor.__dlpack_device__()[0] != _CUDA:
        raise UsageError("the tensor does not lie in a GPU's own memory")
    given = _tensor_in(capsule := tensor.__dlpack__(stream=_DEFAULT_STREAM))
    if given.kind not in _KINDS or given.lanes != 1:
        raise UsageError(f"NumPy has no type for the tensor's elements of {given.bits} bits: view them as integers")
    dtype, shape = np.dtype(f"{_KINDS[given.kind]}{given.bits // 8}"), tuple(given.shape[: given.ndim])
    if not all(shape):
        return Array(queue, shape, dtype)
    steps = (
        given.strides[: given.ndim] if given.strides else [int(np.prod(shape[at + 1 :])) for at in range(given.ndim)]
    )
    strides = tuple(step * dtype.itemsize for step in steps)
    reaches = [stride * (length - 1) for stride, length in zip(strides, shape, strict=True)]
    before, after = -sum(each for each in reaches if each < 0), sum(each for each in reaches if each > 0)
    handle = _borrow(queue, given, before, before + after + dtype.itemsize)
    ctypes.PYFUNCTYPE(c_int32, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))(
        capsule, _USED
    )
    buffer = cl.Buffer.from_int_ptr(handle, retain=False)
    wait_for_stream(queue, _DEFAULT_STREAM)
    return Array(queue, shape, dtype, data=buffer, offset=before, strides=strides)


def _borrow(queue: "cl.CommandQueue", given: _ManagedTensor, before: int, size: int) -> int:
    """The driver calls the tensor's deleter when the buffer has gone."""
    parameters = c_void_p, c_int32, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p
    borrow, status = driver_function("clBorrowMemoryCRULLER", c_void_p, *parameters), c_int32()
    start = given.data + given.byte_offset - before
    handle = borrow(queue.context.int_ptr, given.device_id, start, size, given.deleter, byref(given), byref(status))
    if status.value == ERRORS["CL_INVALID_DEVICE"]:
        raise UsageError(f"the tensor lies on GPU {given.device_id}, and the queue's context must have that one alone")
    _check(status.value, "taking the tensor's memory")
    return handle


class SharedArray:
    """What `torch.from_dlpack` and `cupy.from_dlpack` take."""

    def __init__(self, array: "Array") -> None:
        import pyopencl as cl

        self._array, self._queue = array, _require_gpu(array.queue)
        self._memory = array.base_data or cl.Buffer(self._queue.context, cl.mem_flags.READ_WRITE, 1)
        if not hasattr(self._memory, "int_ptr"):
            raise UsageError("the array lies in shared virtual memory, and only buffers can be lent")
        address, gpu = c_void_p(), c_int32()
        lend = driver_function("clLendMemoryCRULLER", c_int32, c_void_p, c_void_p, c_void_p)
        _check(lend(self._memory.int_ptr, byref(address), byref(gpu)), "lending the array's memory")
        self._address, self._gpu = (address.value or 0) + array.offset, gpu.value

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._gpu

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: object = None,
        dl_device: object = None,
        copy: bool | None = None,
    ) -> object:
        import numpy as np
        import pyopencl as cl

        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("the array is shared where it lies: copy it with PyOpenCL")
        array = self._array
        if stream != _NO_STREAM:
            if array.events:  # they may be another queue's
                cl.enqueue_barrier(self._queue, wait_for=array.events)
            make_stream_wait(self._queue, _DEFAULT_STREAM if stream is None else stream)
        # NumPy makes the capsule and keeps the memory alive. It never reads through the address.
        layout = {"shape": array.shape, "strides": array.strides, "typestr": array.dtype.str, "version": 3}
        stand_in = SimpleNamespace(__array_interface__={"data": (self._address, False), **layout}, memory=self._memory)
        tensor = _tensor_in(capsule := np.asarray(stand_in).__dlpack__())
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule


def to_dlpack(array: "Array") -> SharedArray:
    """Offers a PyOpenCL array's memory. The taker's current stream sees all that the array's queue has done."""
    return SharedArray(array)

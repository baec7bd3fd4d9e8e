"""The types and entry points of the OpenCL API, the latter in the order of the loaders' dispatch table."""

from cruller.records import dataclass

HANDLES = (
    *("platform_id", "device_id", "context", "command_queue", "mem", "program", "kernel", "event", "sampler"),
    *("command_buffer_khr", "mutable_command_khr"),
)

# Parameters that only name a query or hold flags are spelled as the plain integers that they are.
ALIASES = {
    "cl_int": "int32_t",
    "cl_uint": "uint32_t",
    "cl_ulong": "uint64_t",
    "cl_bool": "uint32_t",
    "cl_bitfield": "uint64_t",
    "cl_properties": "uint64_t",
    "cl_context_properties": "intptr_t",
    "cl_device_partition_property": "intptr_t",
}

STRUCTURES = {
    "cl_image_format": "cl_uint image_channel_order; cl_uint image_channel_data_type",
    "cl_image_desc": "cl_uint image_type; size_t image_width; size_t image_height; size_t image_depth; "
    "size_t image_array_size; size_t image_row_pitch; size_t image_slice_pitch; cl_uint num_mip_levels; "
    "cl_uint num_samples; cl_mem mem_object",
    "cl_buffer_region": "size_t origin; size_t size",
    "cl_name_version": "cl_uint version; char name[64]",
    "cl_mutable_dispatch_arg_khr": "cl_uint arg_index; size_t arg_size; const void *arg_value",
    "cl_mutable_dispatch_exec_info_khr": "cl_uint param_name; size_t param_value_size; const void *param_value",
    "cl_mutable_dispatch_config_khr": "cl_mutable_command_khr command; cl_uint num_args; cl_uint num_svm_args; "
    "cl_uint num_exec_infos; cl_uint work_dim; const cl_mutable_dispatch_arg_khr *arg_list; "
    "const cl_mutable_dispatch_arg_khr *arg_svm_list; const cl_mutable_dispatch_exec_info_khr *exec_info_list; "
    "const size_t *global_work_offset; const size_t *global_work_size; const size_t *local_work_size",
}

CALLBACKS = {
    "ContextNotice": "const char *, const void *, size_t, void *",
    "ContextCallback": "cl_context, void *",
    "MemoryCallback": "cl_mem, void *",
    "ProgramCallback": "cl_program, void *",
    "EventCallback": "cl_event, cl_int, void *",
    "NativeFunction": "void *",
    "ReleaseFunction": "void *",
    "SvmFreeCallback": "cl_command_queue, cl_uint, void **, void *",
}


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: tuple[str, ...]
    # It belongs to another API's interoperation, which no device offers: the slot only returns an error.
    foreign: bool = False


_QUEUE = "cl_command_queue"
_ANSWER = "cl_uint, size_t, void *, size_t *"
_WAITS = "cl_uint, const cl_event *, cl_event *"
_DEVICES = "cl_uint, const cl_device_id *"
_SIZES = "const size_t *"
_BOXES = f"{_SIZES}, {_SIZES}, {_SIZES}"
_PITCHES = "size_t, size_t, size_t, size_t"
_FORMAT = "const cl_image_format *"
_FOUND = "cl_uint, cl_device_id *, cl_uint *"
_SUB_GROUP_QUERY = "cl_kernel, cl_device_id, cl_uint, size_t, const void *, size_t, void *, size_t *"


def _call(name: str, parameters: str, result: str = "cl_int", foreign: bool = False) -> Function:
    return Function(f"cl{name}", result, tuple(filter(None, parameters.split(", "))), foreign)


def _create(name: str, result: str, parameters: str, foreign: bool = False) -> Function:
    return _call(name, f"{parameters}, cl_int *", result, foreign)


def _enqueue(name: str, parameters: str, foreign: bool = False) -> Function:
    return _call(f"Enqueue{name}", f"{_QUEUE}, {parameters}, {_WAITS}", foreign=foreign)


def _counted(name: str, handle: str, suffix: str = "") -> tuple[Function, Function]:
    return _call(f"Retain{name}{suffix}", handle), _call(f"Release{name}{suffix}", handle)


def _import(name: str, parameters: str) -> Function:
    return _create(f"CreateFrom{name}", "cl_mem", f"cl_context, cl_bitfield, {parameters}", foreign=True)


def _share(name: str) -> tuple[Function, ...]:
    return tuple(_enqueue(verb + name, "cl_uint, const cl_mem *", foreign=True) for verb in ("Acquire", "Release"))


def _direct3d(version: str) -> tuple[Function, ...]:
    return (
        _call(f"GetDeviceIDsFrom{version}KHR", f"cl_platform_id, cl_uint, void *, cl_uint, {_FOUND}", foreign=True),
        _import(f"{version}BufferKHR", "void *"),
        _import(f"{version}Texture2DKHR", "void *, cl_uint"),
        _import(f"{version}Texture3DKHR", "void *, cl_uint"),
    )


DISPATCH: tuple[Function, ...] = (
    # 1.0
    _call("GetPlatformIDs", "cl_uint, cl_platform_id *, cl_uint *"),
    _call("GetPlatformInfo", f"cl_platform_id, {_ANSWER}"),
    _call("GetDeviceIDs", f"cl_platform_id, cl_bitfield, {_FOUND}"),
    _call("GetDeviceInfo", f"cl_device_id, {_ANSWER}"),
    _create("CreateContext", "cl_context", f"const cl_context_properties *, {_DEVICES}, ContextNotice, void *"),
    _create("CreateContextFromType", "cl_context", "const cl_context_properties *, cl_bitfield, ContextNotice, void *"),
    *_counted("Context", "cl_context"),
    _call("GetContextInfo", f"cl_context, {_ANSWER}"),
    _create("CreateCommandQueue", _QUEUE, "cl_context, cl_device_id, cl_bitfield"),
    *_counted("CommandQueue", _QUEUE),
    _call("GetCommandQueueInfo", f"{_QUEUE}, {_ANSWER}"),
    _call("SetCommandQueueProperty", f"{_QUEUE}, cl_bitfield, cl_bool, cl_bitfield *"),
    _create("CreateBuffer", "cl_mem", "cl_context, cl_bitfield, size_t, void *"),
    _create("CreateImage2D", "cl_mem", f"cl_context, cl_bitfield, {_FORMAT}, size_t, size_t, size_t, void *"),
    _create("CreateImage3D", "cl_mem", f"cl_context, cl_bitfield, {_FORMAT}, size_t, {_PITCHES}, void *"),
    *_counted("MemObject", "cl_mem"),
    _call("GetSupportedImageFormats", "cl_context, cl_bitfield, cl_uint, cl_uint, cl_image_format *, cl_uint *"),
    _call("GetMemObjectInfo", f"cl_mem, {_ANSWER}"),
    _call("GetImageInfo", f"cl_mem, {_ANSWER}"),
    _create("CreateSampler", "cl_sampler", "cl_context, cl_bool, cl_uint, cl_uint"),
    *_counted("Sampler", "cl_sampler"),
    _call("GetSamplerInfo", f"cl_sampler, {_ANSWER}"),
    _create("CreateProgramWithSource", "cl_program", f"cl_context, cl_uint, const char **, {_SIZES}"),
    _create(
        "CreateProgramWithBinary", "cl_program", f"cl_context, {_DEVICES}, {_SIZES}, const unsigned char **, cl_int *"
    ),
    *_counted("Program", "cl_program"),
    _call("BuildProgram", f"cl_program, {_DEVICES}, const char *, ProgramCallback, void *"),
    _call("UnloadCompiler", ""),
    _call("GetProgramInfo", f"cl_program, {_ANSWER}"),
    _call("GetProgramBuildInfo", f"cl_program, cl_device_id, {_ANSWER}"),
    _create("CreateKernel", "cl_kernel", "cl_program, const char *"),
    _call("CreateKernelsInProgram", "cl_program, cl_uint, cl_kernel *, cl_uint *"),
    *_counted("Kernel", "cl_kernel"),
    _call("SetKernelArg", "cl_kernel, cl_uint, size_t, const void *"),
    _call("GetKernelInfo", f"cl_kernel, {_ANSWER}"),
    _call("GetKernelWorkGroupInfo", f"cl_kernel, cl_device_id, {_ANSWER}"),
    _call("WaitForEvents", "cl_uint, const cl_event *"),
    _call("GetEventInfo", f"cl_event, {_ANSWER}"),
    *_counted("Event", "cl_event"),
    _call("GetEventProfilingInfo", f"cl_event, {_ANSWER}"),
    _call("Flush", _QUEUE),
    _call("Finish", _QUEUE),
    _enqueue("ReadBuffer", "cl_mem, cl_bool, size_t, size_t, void *"),
    _enqueue("WriteBuffer", "cl_mem, cl_bool, size_t, size_t, const void *"),
    _enqueue("CopyBuffer", "cl_mem, cl_mem, size_t, size_t, size_t"),
    _enqueue("ReadImage", f"cl_mem, cl_bool, {_SIZES}, {_SIZES}, size_t, size_t, void *"),
    _enqueue("WriteImage", f"cl_mem, cl_bool, {_SIZES}, {_SIZES}, size_t, size_t, const void *"),
    _enqueue("CopyImage", f"cl_mem, cl_mem, {_BOXES}"),
    _enqueue("CopyImageToBuffer", f"cl_mem, cl_mem, {_SIZES}, {_SIZES}, size_t"),
    _enqueue("CopyBufferToImage", f"cl_mem, cl_mem, size_t, {_SIZES}, {_SIZES}"),
    _create("EnqueueMapBuffer", "void *", f"{_QUEUE}, cl_mem, cl_bool, cl_bitfield, size_t, size_t, {_WAITS}"),
    _create(
        "EnqueueMapImage",
        "void *",
        f"{_QUEUE}, cl_mem, cl_bool, cl_bitfield, {_SIZES}, {_SIZES}, size_t *, size_t *, {_WAITS}",
    ),
    _enqueue("UnmapMemObject", "cl_mem, void *"),
    _enqueue("NDRangeKernel", f"cl_kernel, cl_uint, {_BOXES}"),
    _enqueue("Task", "cl_kernel"),
    _enqueue("NativeKernel", "NativeFunction, void *, size_t, cl_uint, const cl_mem *, const void **"),
    _call("EnqueueMarker", f"{_QUEUE}, cl_event *"),
    _call("EnqueueWaitForEvents", f"{_QUEUE}, cl_uint, const cl_event *"),
    _call("EnqueueBarrier", _QUEUE),
    _call("GetExtensionFunctionAddress", "const char *", "void *"),
    _import("GLBuffer", "cl_uint"),
    _import("GLTexture2D", "cl_uint, cl_int, cl_uint"),
    _import("GLTexture3D", "cl_uint, cl_int, cl_uint"),
    _import("GLRenderbuffer", "cl_uint"),
    _call("GetGLObjectInfo", "cl_mem, cl_uint *, cl_uint *", foreign=True),
    _call("GetGLTextureInfo", f"cl_mem, {_ANSWER}", foreign=True),
    *_share("GLObjects"),
    _call("GetGLContextInfoKHR", f"const cl_context_properties *, {_ANSWER}", foreign=True),
    *_direct3d("D3D10"),
    *_share("D3D10ObjectsKHR"),
    # 1.1
    _call("SetEventCallback", "cl_event, cl_int, EventCallback, void *"),
    _create("CreateSubBuffer", "cl_mem", "cl_mem, cl_bitfield, cl_uint, const void *"),
    _call("SetMemObjectDestructorCallback", "cl_mem, MemoryCallback, void *"),
    _create("CreateUserEvent", "cl_event", "cl_context"),
    _call("SetUserEventStatus", "cl_event, cl_int"),
    _enqueue("ReadBufferRect", f"cl_mem, cl_bool, {_BOXES}, {_PITCHES}, void *"),
    _enqueue("WriteBufferRect", f"cl_mem, cl_bool, {_BOXES}, {_PITCHES}, const void *"),
    _enqueue("CopyBufferRect", f"cl_mem, cl_mem, {_BOXES}, {_PITCHES}"),
    _call("CreateSubDevicesEXT", f"cl_device_id, const cl_ulong *, {_FOUND}", foreign=True),
    _call("RetainDeviceEXT", "cl_device_id", foreign=True),
    _call("ReleaseDeviceEXT", "cl_device_id", foreign=True),
    _create("CreateEventFromGLsyncKHR", "cl_event", "cl_context, void *", foreign=True),
    # 1.2
    _call("CreateSubDevices", f"cl_device_id, const cl_device_partition_property *, {_FOUND}"),
    *_counted("Device", "cl_device_id"),
    _create("CreateImage", "cl_mem", f"cl_context, cl_bitfield, {_FORMAT}, const cl_image_desc *, void *"),
    _create("CreateProgramWithBuiltInKernels", "cl_program", f"cl_context, {_DEVICES}, const char *"),
    _call(
        "CompileProgram",
        f"cl_program, {_DEVICES}, const char *, cl_uint, const cl_program *, const char **, ProgramCallback, void *",
    ),
    _create(
        "LinkProgram",
        "cl_program",
        f"cl_context, {_DEVICES}, const char *, cl_uint, const cl_program *, ProgramCallback, void *",
    ),
    _call("UnloadPlatformCompiler", "cl_platform_id"),
    _call("GetKernelArgInfo", f"cl_kernel, cl_uint, {_ANSWER}"),
    _enqueue("FillBuffer", "cl_mem, const void *, size_t, size_t, size_t"),
    _enqueue("FillImage", f"cl_mem, const void *, {_SIZES}, {_SIZES}"),
    _enqueue("MigrateMemObjects", "cl_uint, const cl_mem *, cl_bitfield"),
    _call("EnqueueMarkerWithWaitList", f"{_QUEUE}, {_WAITS}"),
    _call("EnqueueBarrierWithWaitList", f"{_QUEUE}, {_WAITS}"),
    _call("GetExtensionFunctionAddressForPlatform", "cl_platform_id, const char *", "void *"),
    _import("GLTexture", "cl_uint, cl_int, cl_uint"),
    *_direct3d("D3D11"),
    _import("DX9MediaSurfaceKHR", "cl_uint, void *, cl_uint"),
    *_share("D3D11ObjectsKHR"),
    _call(
        "GetDeviceIDsFromDX9MediaAdapterKHR",
        f"cl_platform_id, cl_uint, cl_uint *, void *, cl_uint, {_FOUND}",
        foreign=True,
    ),
    *_share("DX9MediaSurfacesKHR"),
    _create("CreateFromEGLImageKHR", "cl_mem", "cl_context, void *, void *, cl_bitfield, const intptr_t *", True),
    *_share("EGLObjectsKHR"),
    _create("CreateEventFromEGLSyncKHR", "cl_event", "cl_context, void *, void *", foreign=True),
    # 2.0
    _create("CreateCommandQueueWithProperties", _QUEUE, "cl_context, cl_device_id, const cl_properties *"),
    _create("CreatePipe", "cl_mem", "cl_context, cl_bitfield, cl_uint, cl_uint, const intptr_t *"),
    _call("GetPipeInfo", f"cl_mem, {_ANSWER}"),
    _call("SVMAlloc", "cl_context, cl_bitfield, size_t, cl_uint", "void *"),
    _call("SVMFree", "cl_context, void *", "void"),
    _enqueue("SVMFree", "cl_uint, void **, SvmFreeCallback, void *"),
    _enqueue("SVMMemcpy", "cl_bool, void *, const void *, size_t"),
    _enqueue("SVMMemFill", "void *, const void *, size_t, size_t"),
    _enqueue("SVMMap", "cl_bool, cl_bitfield, void *, size_t"),
    _enqueue("SVMUnmap", "void *"),
    _create("CreateSamplerWithProperties", "cl_sampler", "cl_context, const cl_properties *"),
    _call("SetKernelArgSVMPointer", "cl_kernel, cl_uint, const void *"),
    _call("SetKernelExecInfo", "cl_kernel, cl_uint, size_t, const void *"),
    _call("GetKernelSubGroupInfoKHR", _SUB_GROUP_QUERY),
    # 2.1
    _create("CloneKernel", "cl_kernel", "cl_kernel"),
    _create("CreateProgramWithIL", "cl_program", "cl_context, const void *, size_t"),
    _enqueue("SVMMigrateMem", f"cl_uint, const void **, {_SIZES}, cl_bitfield"),
    _call("GetDeviceAndHostTimer", "cl_device_id, cl_ulong *, cl_ulong *"),
    _call("GetHostTimer", "cl_device_id, cl_ulong *"),
    _call("GetKernelSubGroupInfo", _SUB_GROUP_QUERY),
    _call("SetDefaultDeviceCommandQueue", f"cl_context, cl_device_id, {_QUEUE}"),
    # 2.2
    _call("SetProgramReleaseCallback", "cl_program, ProgramCallback, void *"),
    _call("SetProgramSpecializationConstant", "cl_program, cl_uint, size_t, const void *"),
    # 3.0
    _create("CreateBufferWithProperties", "cl_mem", "cl_context, const cl_properties *, cl_bitfield, size_t, void *"),
    _create(
        "CreateImageWithProperties",
        "cl_mem",
        f"cl_context, const cl_properties *, cl_bitfield, {_FORMAT}, const cl_image_desc *, void *",
    ),
    _call("SetContextDestructorCallback", "cl_context, ContextCallback, void *"),
    # 3.1
    _call("GetKernelSuggestedLocalWorkSize", f"{_QUEUE}, cl_kernel, cl_uint, {_SIZES}, {_SIZES}, size_t *"),
)

_ALLOCATION = "const cl_properties *, size_t, cl_uint"
_RECORDING = "cl_command_buffer_khr"


def _record(name: str, *parameters: str) -> Function:
    sync_points = "cl_uint, const cl_uint *, cl_uint *, cl_mutable_command_khr *"
    return _call(
        f"Command{name}KHR", ", ".join([_RECORDING, _QUEUE, "const cl_properties *", *parameters, sync_points])
    )


# These have no slot: programs find them by name.
EXTENSION_FUNCTIONS: tuple[Function, ...] = (
    # cl_intel_unified_shared_memory
    _create("HostMemAllocINTEL", "void *", f"cl_context, {_ALLOCATION}"),
    _create("DeviceMemAllocINTEL", "void *", f"cl_context, cl_device_id, {_ALLOCATION}"),
    _create("SharedMemAllocINTEL", "void *", f"cl_context, cl_device_id, {_ALLOCATION}"),
    _call("MemFreeINTEL", "cl_context, void *"),
    _call("MemBlockingFreeINTEL", "cl_context, void *"),
    _call("GetMemAllocInfoINTEL", f"cl_context, const void *, {_ANSWER}"),
    _call("SetKernelArgMemPointerINTEL", "cl_kernel, cl_uint, const void *"),
    _enqueue("MemFillINTEL", "void *, const void *, size_t, size_t"),
    _enqueue("MemsetINTEL", "void *, cl_int, size_t"),
    _enqueue("MemcpyINTEL", "cl_bool, void *, const void *, size_t"),
    _enqueue("MigrateMemINTEL", "const void *, size_t, cl_bitfield"),
    _enqueue("MemAdviseINTEL", "const void *, size_t, cl_uint"),
    # cl_ext_buffer_device_address
    _call("SetKernelArgDevicePointerEXT", "cl_kernel, cl_uint, cl_ulong"),
    # cl_khr_command_buffer
    _create("CreateCommandBufferKHR", _RECORDING, f"cl_uint, const {_QUEUE} *, const cl_properties *"),
    *_counted("CommandBuffer", _RECORDING, "KHR"),
    _call("FinalizeCommandBufferKHR", _RECORDING),
    _call("EnqueueCommandBufferKHR", f"cl_uint, {_QUEUE} *, {_RECORDING}, {_WAITS}"),
    _call("GetCommandBufferInfoKHR", f"{_RECORDING}, {_ANSWER}"),
    _record("BarrierWithWaitList"),
    _record("CopyBuffer", "cl_mem, cl_mem, size_t, size_t, size_t"),
    _record("CopyBufferRect", f"cl_mem, cl_mem, {_BOXES}, {_PITCHES}"),
    _record("CopyBufferToImage", f"cl_mem, cl_mem, size_t, {_SIZES}, {_SIZES}"),
    _record("CopyImage", f"cl_mem, cl_mem, {_BOXES}"),
    _record("CopyImageToBuffer", f"cl_mem, cl_mem, {_SIZES}, {_SIZES}, size_t"),
    _record("FillBuffer", "cl_mem, const void *, size_t, size_t, size_t"),
    _record("FillImage", f"cl_mem, const void *, {_SIZES}, {_SIZES}"),
    _record("NDRangeKernel", f"cl_kernel, cl_uint, {_BOXES}"),
    _record("SVMMemcpy", "void *, const void *, size_t"),
    _record("SVMMemFill", "void *, const void *, size_t, size_t"),
    # cl_khr_command_buffer_mutable_dispatch
    _call("UpdateMutableCommandsKHR", f"{_RECORDING}, cl_uint, const cl_uint *, const void **"),
    _call("GetMutableCommandInfoKHR", f"cl_mutable_command_khr, {_ANSWER}"),
    # Cruller's own, behind `cruller.from_dlpack` and its kin
    _create("BorrowMemoryCRULLER", "cl_mem", "cl_context, cl_int, void *, size_t, ReleaseFunction, void *"),
    _call("LendMemoryCRULLER", "cl_mem, void **, cl_int *"),
    _call("WaitForStreamCRULLER", f"{_QUEUE}, void *"),
    _call("MakeStreamWaitCRULLER", f"{_QUEUE}, void *"),
)

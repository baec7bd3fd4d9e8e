"""Writes the assembly that stands around a few instructions under test."""

from harness.spirv import assemble

_SCALARS = {"uchar": "Int 8 0", "ushort": "Int 16 0", "uint": "Int 32 0", "ulong": "Int 64 0", "bool": "Bool"}
_SCALARS |= {"half": "Float 16", "float": "Float 32", "double": "Float 64"}
_CAPABILITIES = "Addresses Linkage Kernel Int8 Int16 Int64 Float16 Float64 Vector16 GenericPointer Groups ImageBasic"


def kernel_text(parameters, body, declarations="", decorations="", preamble="", modes="", functions=""):
    """Assembly of a kernel `k`. Semicolons separate instructions. `parameters` maps names to types.

    It has the types %uint, %uint4 and so on, global pointers to them such as %p_uint, the constants %c0 to %c9, and
    the global id %id. For each parameter %x that is such a pointer, %x_at is the address of the item's element.
    """
    types = []
    for name, kind in _SCALARS.items():
        types += [f"%{name} = OpType{kind}", *(f"%{name}{n} = OpTypeVector %{name} {n}" for n in (2, 3, 4, 8, 16))]
        types += [f"%p_{name}{n} = OpTypePointer CrossWorkgroup %{name}{n}" for n in ("", 2, 3, 4, 8, 16)]
    pointers = {name: type for name, type in parameters.items() if type.startswith("p_")}
    lines = [
        *(f"OpCapability {name}" for name in _CAPABILITIES.split()),
        preamble,
        '%std = OpExtInstImport "OpenCL.std"; OpMemoryModel Physical64 OpenCL; OpEntryPoint Kernel %k "k" %ids',
        *(modes, "OpDecorate %ids BuiltIn GlobalInvocationId", decorations, "%void = OpTypeVoid", *types),
        *(f"%c{n} = OpConstant %uint {n}" for n in range(10)),
        "%p_ids = OpTypePointer Input %ulong3; %ids = OpVariable %p_ids Input",
        declarations,
        "%signature = OpTypeFunction %void " + " ".join(f"%{type}" for type in parameters.values()),
        functions,
        "%k = OpFunction %void None %signature",
        *(f"%{name} = OpFunctionParameter %{type}" for name, type in parameters.items()),
        "%entry = OpLabel; %id3 = OpLoad %ulong3 %ids; %id = OpCompositeExtract %ulong %id3 0",
        *(f"%{name}_at = OpPtrAccessChain %{type} %{name} %id" for name, type in pointers.items()),
        *(body, "OpReturn; OpFunctionEnd"),
    ]
    return "\n".join(lines).replace(";", "\n")


def kernel_module(*arguments, **keywords):
    return assemble(kernel_text(*arguments, **keywords))

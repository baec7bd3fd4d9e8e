"""Generates the C headers that the driver is built with."""

import ctypes
import json
from collections.abc import Iterator
from enum import Enum
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

from cruller.opencl import abi, api, checking, debugging, device_side, features, protocol, results, srgb, timeline
from cruller.opencl.constants import CONSTANTS, ERRORS
from cruller.opencl.spirv_capabilities import CAPABILITY_NUMBERS

_SCALARS: dict[Any, str] = {
    ctypes.c_char: "char",
    ctypes.c_void_p: "void *",
    ctypes.c_char: "char",
    ctypes.c_double: "double",
    **{getattr(ctypes, f"c_{u}int{bits}"): f"{u}int{bits}_t" for u in ("", "u") for bits in (8, 16, 32, 64)},
}


def generate(version: str) -> dict[str, str]:
    """Each header's text, by its name."""
    headers = {
        "opencl.h": _api(),
        "dispatch.h": _dispatch(),
        "offers.h": _features(version),
        "abi.h": _shared(abi),
        "device_side.h": _shared(device_side),
        "checking.h": _shared(checking),
        "debugging.h": _shared(debugging),
        "protocol.h": chain(['#include "abi.h"'], _shared(protocol)),
        "results.h": _shared(results),
        "timeline.h": _shared(timeline),
    }
    top = ["/* Generated from cruller.opencl. */", "#pragma once", "#include <stddef.h>", "#include <stdint.h>"]
    return {name: "\n".join([*top, *lines, ""]) for name, lines in headers.items()}


def _api() -> Iterator[str]:
    yield from (f"typedef struct _cl_{name} *cl_{name};" for name in api.HANDLES)
    yield from (f"typedef {meaning} {name};" for name, meaning in api.ALIASES.items())
    yield from (f"typedef struct {{ {fields}; }} {name};" for name, fields in api.STRUCTURES.items())
    yield from (f"typedef void (*{name})({parameters});" for name, parameters in api.CALLBACKS.items())
    yield from (f"#define {name} ({value})" for name, value in CONSTANTS.items())
    yield "#define ERROR_NAMES " + ", ".join(f'{{{code}, "{name}"}}' for name, code in ERRORS.items())
    for function in api.DISPATCH + api.EXTENSION_FUNCTIONS:
        if not function.foreign:
            yield f"{function.result} {function.name}({', '.join(function.parameters) or 'void'});"


def _dispatch() -> Iterator[str]:
    yield '#include "opencl.h"'
    for function in api.DISPATCH + api.EXTENSION_FUNCTIONS:
        names = [f"p{index}" for index in range(len(function.parameters))]
        parameters = ", ".join(map(" ".join, zip(function.parameters, names, strict=True))) or "void"
        if not function.foreign:
            body = f"return {function.name}({', '.join(names)});"
        elif function.result == "cl_int":
            body = "return refuse_foreign();"
        else:
            body = f"cl_int error = refuse_foreign(); if ({names[-1]}) *{names[-1]} = error; return NULL;"
        yield f'static {function.result} enter_{function.name}({parameters}) {{ ENTER("{function.name}"); {body} }}'
    yield f"#define DISPATCH_SLOTS {', '.join(f'(void *)enter_{function.name}' for function in api.DISPATCH)}"
    named = (f'{{"{function.name}", enter_{function.name}}}' for function in api.EXTENSION_FUNCTIONS)
    yield f"#define EXTENSION_FUNCTIONS {', '.join(named)}"


def _name_versions(versions: dict[str, tuple[int, int, int]]) -> str:
    return ", ".join(f'{{{a << 22 | b << 12 | c}, "{name}"}}' for name, (a, b, c) in versions.items())


def _offers(kind: abi.DeviceKind) -> dict[str, str]:
    """The lists in which devices differ, as initialisers."""
    extensions, language_features, spirv_extensions, capabilities = (
        features.offered(names, kind)
        for names in (
            features.API_EXTENSIONS + features.EXTENSIONS,
            features.FEATURES,
            features.SPIRV_EXTENSIONS,
            features.SPIRV_CAPABILITIES,
        )
    )
    languages = [(1, 0), (1, 1), (1, 2), *[(2, 0)] * (kind == abi.DeviceKind.CPU), (3, 0), (3, 1)]
    return {
        "LANGUAGES": ", ".join(_name_versions({"OpenCL C": (*each, 0)}) for each in languages),
        "EXTENSION_NAMES": json.dumps(" ".join(extensions)),
        "EXTENSIONS": _name_versions({name: features.EXTENSION_VERSIONS.get(name, (1, 0, 0)) for name in extensions}),
        "FEATURES": _name_versions(dict.fromkeys(language_features, (3, 0, 0))),
        "SPIRV_EXTENSIONS": json.dumps(spirv_extensions)[1:-1],
        "SPIRV_CAPABILITIES": ", ".join(str(CAPABILITY_NUMBERS[name]) for name in capabilities),
    }


def _offer_cases() -> Iterator[str]:
    """For each list, a macro that calls its first argument with each kind of device and the list of that kind."""
    offers = {kind.value: _offers(kind) for kind in (*features.DEVICE_KINDS, abi.DeviceKind.AS_GPU)}
    for name in offers[0]:
        cases = " ".join(f"each({kind}, type, {lists[name]})" for kind, lists in offers.items())
        yield f"#define OFFERED_{name}(each, type) {cases}"


def _features(version: str) -> Iterator[str]:
    yield f'#define CRULLER_VERSION "{version}"'
    yield "#define OPENCL_MAJOR {}\n#define OPENCL_MINOR {}".format(*features.OPENCL_VERSION)
    yield "#define ILS " + ", ".join(_name_versions({"SPIR-V": (*each, 0)}) for each in features.SPIRV_VERSIONS)
    yield '#define IL_NAMES "{}"'.format(" ".join(f"SPIR-V_{a}.{b}" for a, b in features.SPIRV_VERSIONS))
    yield f"#define SPIRV_INSTRUCTION_SETS {json.dumps(features.SPIRV_INSTRUCTION_SETS)[1:-1]}"
    yield f"#define CPU_SUB_GROUP_SIZES {', '.join(map(str, abi.CPU_SUB_GROUP_SIZES))}"
    yield from _offer_cases()
    yield "#define IMAGE_FORMATS " + ", ".join(f"{{CL_{order}, CL_{kind}}}" for order, kind in features.IMAGE_FORMATS)
    yield f"#define SRGB_LEAST_BITS {', '.join(map(str, memoryview(srgb.least_values()).cast('I')))}"
    sources = sorted(Path(__file__).with_name("kernels").glob("*.cl"))
    yield f"#define BUILT_IN_KERNELS {_name_versions({path.stem: (1, 0, 0) for path in sources})}"
    yield f'#define BUILT_IN_KERNEL_NAMES "{";".join(path.stem for path in sources)}"'
    yield "#define BUILT_IN_SOURCES " + ", ".join(json.dumps(path.read_text()) for path in sources)


def _shared(module: ModuleType) -> Iterator[str]:
    """A module's constants, enumerations (`VariantFlag.HOT` becomes `VARIANT_FLAG_HOT`) and structures."""
    for name, value in vars(module).items():
        if name.startswith("_") or (module is not abi and vars(abi).get(name) is value):
            continue
        if isinstance(value, int) and name.isupper():
            yield f"#define {name} {value:d}"
        elif isinstance(value, str | bytes) and name.isupper():
            data = value.encode() if isinstance(value, str) else value
            text = "".join(chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:03o}" for byte in data)
            yield f'#define {name} "{text}"'
        elif not isinstance(value, type) or value.__module__ != module.__name__:
            continue
        elif issubclass(value, Enum):
            prefix = "".join(f"_{letter}" if letter.isupper() else letter for letter in name)[1:].upper()
            members = ", ".join(f"{prefix}_{key} = {member.value}" for key, member in value.__members__.items())
            yield f"typedef enum {{ {members} }} {name};"
        elif issubclass(value, ctypes.Structure):
            fields = " ".join(f"{_declaration(field[1], field[0])};" for field in value._fields_)
            yield f"typedef struct {{ {fields} }} {name};"
            yield f'_Static_assert(sizeof({name}) == {ctypes.sizeof(value)}, "C and Python agree");'


def _declaration(kind: Any, name: str) -> str:
    if issubclass(kind, ctypes.Array):
        array: Any = kind
        return _declaration(array._type_, f"{name}[{array._length_}]")
    return f"{_SCALARS.get(kind, kind.__name__)} {name}"

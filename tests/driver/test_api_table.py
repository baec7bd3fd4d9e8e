"""Our table of the API against Khronos' headers. These may be older, and know only part of it."""

import re
import subprocess
from pathlib import Path

import pytest

from cruller.opencl.api import DISPATCH, EXTENSION_FUNCTIONS
from cruller.opencl.constants import COMMAND_BUFFERS, CONSTANTS
from cruller.toolchain import zig_path

pytestmark = pytest.mark.cpu_only


@pytest.fixture(scope="module")
def headers(tool):
    folder = Path(tool("clinfo")).parents[1] / "include"
    if not (folder / "CL" / "cl_icd.h").exists():
        tool("opencl-headers")
    return folder


def compile_against(headers, folder, lines):
    (folder / "CL").symlink_to(headers / "CL")
    source = "\n".join(
        ["#define CL_TARGET_OPENCL_VERSION 300", "#include <CL/cl_icd.h>", "#include <stddef.h>", *lines]
    )
    (folder / "check.c").write_text(source)
    command = [zig_path(), "cc", "-c", "-w", f"-I{folder}", folder / "check.c", "-o", folder / "check.o"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_constants_have_the_values_of_the_headers(headers, tmp_path):
    defined = set(re.findall(r"#define\s+(CL_\w+)", "".join(path.read_text() for path in headers.glob("CL/cl*.h"))))
    final = CONSTANTS.keys() - COMMAND_BUFFERS.keys()  # provisional extensions change from header to header
    spellings = {name: each for name in final for each in (f"{name}_KHR", name) if each in defined}
    newer_than_the_headers = {name for name in final if name.endswith("_EXT")}
    assert len(final - newer_than_the_headers - spellings.keys()) < 10
    lines = [f'_Static_assert({theirs} == {CONSTANTS[ours]}, "{ours}");' for ours, theirs in spellings.items()]
    compile_against(headers, tmp_path, lines)


def test_the_dispatch_table_has_the_order_of_the_headers(headers, tmp_path):
    text = (headers / "CL" / "cl_icd.h").read_text()
    slots = {function.name: slot for slot, function in enumerate(DISPATCH) if f" {function.name};" in text}
    assert len(slots) > 130
    lines = [
        f'_Static_assert(offsetof(cl_icd_dispatch, {name}) == 8 * {slot}, "{name}");' for name, slot in slots.items()
    ]
    compile_against(headers, tmp_path, lines)


def test_functions_take_what_the_headers_declare(headers, tmp_path):
    def size(parameter):
        return 4 if parameter in ("cl_int", "cl_uint", "cl_bool") else 8

    text = re.sub(r"\(\s*CL_CALLBACK\s*\*\s*(\w+)\)\s*\([^)]*\)", r"*\1", (headers / "CL" / "cl.h").read_text())
    declared = dict(re.findall(r"\n(cl\w+)\(([^)]*)\)", text))
    lines = []
    for function in (function for function in DISPATCH if function.name in declared):
        theirs = [re.sub(r"\w+(\[\])?$", r"\1", each.strip()) for each in declared[function.name].split(",")]
        for ours, kind in zip(function.parameters, filter(None, theirs), strict=True):
            lines.append(f'_Static_assert(sizeof({kind.replace("[]", "*")}) == {size(ours)}, "{function.name}");')
    assert len(lines) > 500
    compile_against(headers, tmp_path, lines)


def test_every_slot_refuses_null_handles(api):
    callable_with_nothing = ("clUnloadCompiler", "clSVMAlloc", "clSVMFree")
    for slot, function in enumerate(DISPATCH):
        assert api.table[slot], function.name
        if function.name not in callable_with_nothing and "ExtensionFunction" not in function.name:
            zeros = [0] * (len(function.parameters) - (function.result != "cl_int"))
            assert getattr(api, function.name[2:])(*zeros).startswith("INVALID_"), function.name


def test_every_function_of_an_extension_refuses_null_handles(api):
    for function in EXTENSION_FUNCTIONS:
        zeros = [0] * (len(function.parameters) - (function.result != "cl_int"))
        assert getattr(api, function.name[2:])(*zeros).startswith("INVALID_"), function.name

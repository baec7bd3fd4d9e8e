"""Kernels as the host sees them."""

from harness.programs import load

from cruller.opencl.abi import ArgumentKind as Kind


def test_parameters():
    _, kernels = load("""
        typedef struct { char a; float4 b; } S;
        kernel void k(global const float *restrict p, S s, local int *l, constant int *c, write_only image2d_t image,
                      sampler_t sampler, float3 v, char n, double d) {}""")
    parameters = kernels["k"].parameters
    assert [(each.name, each.kind, each.size, each.type_name) for each in parameters] == [
        ("p", Kind.GLOBAL, 8, "float*"),
        ("s", Kind.VALUE, 32, "S"),
        ("l", Kind.LOCAL, 8, "int*"),
        ("c", Kind.CONSTANT, 8, "int*"),
        ("image", Kind.IMAGE, 48, "image2d_t"),
        ("sampler", Kind.SAMPLER, 4, "sampler_t"),
        ("v", Kind.VALUE, 16, "float3"),
        ("n", Kind.INTEGER, 1, "char"),
        ("d", Kind.VALUE, 8, "double"),
    ]
    assert set(parameters[0].qualifiers) == {"const", "restrict"}
    assert parameters[4].access == "write_only"
    starts = [*(each.offset for each in parameters[1:]), kernels["k"].argument_bytes]
    assert all(each.offset + each.size <= start for each, start in zip(parameters, starts, strict=True))


def test_memory_counts_what_a_kernel_reaches():
    _, kernels = load("""
        int pick(int i) { int table[100]; table[i] = 1; return table[i / 2]; }
        kernel void inner(global int *p) { local int a[64]; a[*p] = pick(*p); }
        kernel void outer(global int *p) { local char b[1]; b[0] = 1; inner(p); }
        kernel void bare() {}""")
    memory = [(name, each.local_bytes, each.private_bytes) for name, each in kernels.items()]
    assert memory == [("inner", 256, 400), ("outer", 384, 400), ("bare", 0, 0)]


def test_attributes():
    source = "__attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(uint4))) kernel void k() {}"
    kernel = load(source)[1]["k"]
    assert kernel.required_size == (4, 2, 1)
    assert kernel.attributes == "reqd_work_group_size(4,2,1) vec_type_hint(uint4)"
    assert kernel.uniform_groups
    assert not load(source, "-cl-std=CL3.0")[1]["k"].uniform_groups
    assert load(source, "-cl-std=CL3.0 -cl-uniform-work-group-size")[1]["k"].uniform_groups

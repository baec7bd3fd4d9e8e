"""Loops of a work-item that runs alone, with unusual types, counters and neighbours. Quick code gives the values."""

import numpy as np
import pytest
from harness import Runner
from harness.configurations import HOT, QUICK

pytestmark = pytest.mark.cpu_only
ROOM, COUNT = 2048, 83
COSTLY = "float d = a[j] * a[j] - b[j], e = sqrt(fabs(d)) / (2 + d * d) + sqrt(fabs(d + 1)) / (3 + fabs(d));"
BODIES = {
    "two loops share a sum": f"""
        for (j = 0; j < n; j++) {{ {COSTLY} if (d > 0) sum += e; b[j] = e; }}
        for (j = j / 9; j < n; j++) {{ {COSTLY} if (d < 0) sum -= e * sum; a[j] = e; }}""",
    "nested conditions": f"""for (j = 0; j < n; j++) {{ {COSTLY}
        if (d > 0) {{ if (e > 0.6f) {{ sum += e; b[j] = 1; }} else {{ other *= e; a[j] = 2; }} }}
        else if (d < -1) {{ float old = sum; sum = other; other = old + b[j] / e; }} }}""",
    "narrow and wide types": f"""char4 bytes = 0; long wide = 0; bool flag = false; short3 shorts = 1;
        for (j = 0; j < n; j++) {{ {COSTLY} sum += e;
            if (d > 0) {{ bytes += as_char4(e); wide = wide * 3 + as_int(e); flag ^= e > 0.6f; b[j] = e; }}
            shorts += convert_short3_sat((float3)(d, e, 9) * 50); }}
        other = as_int(bytes) % 999 + wide % 999 + flag + shorts.x + shorts.y + shorts.z;""",
    "a negative start": f"""a += 9; b += 9;
        for (int start = -9; start < 9; start += 5)
            for (j = start; j < n; j++) {{ {COSTLY} if (d > 0) {{ sum += e; b[j] = e; }} }}""",
    "a counter that passes 2^31": f"""for (uint k = 0x7ffffb00u + n; k < 0x80000010u; k++) {{
        j = k - 0x7ffffb00u - n; {COSTLY} if (d > 0) {{ sum += e * (long)(int)k; b[j] = e; }} }}""",
    "pointers into one buffer": f"b = a + n % 2; for (j = 0; j < n; j++) {{ {COSTLY} sum += e; b[j] = e; }}",
    "a pointer into either buffer": f"""global float *p = (a[0] < 9 ? a : b) + 1;
        for (j = 0; j < n; j++) {{ {COSTLY} sum += e; p[j] = e; }}""",
    "rows of a triangle": f"""for (int i = 0; i < n; i++) {{
        for (j = i + 1; j < n; j++) {{ {COSTLY} if (d > other) {{ sum += e; b[j] -= e / 64; }} }}
        other = sum / 4096; a[i] = sum; }}""",
    "bytes of a float": f"""for (j = 0; j < n; j++) {{ {COSTLY} sum += e; ((global uchar *)b)[4 * j + 4] = j; }}""",
}


@pytest.mark.parametrize("name", BODIES)
def test_lanes_along_a_loop_change_no_result(queue, name):
    source = f"""kernel void k(global float *out, global float *a, global float *b, int n) {{
        float sum = 0, other = 1; int j = 0;
        {BODIES[name]}
        out[0] = sum; out[1] = other; out[2] = j;
    }}"""

    def results(settings):
        arrays = list(np.random.default_rng(0).uniform(-2, 2, (3, ROOM)).astype(np.float32))
        Runner(queue, settings)(source, *arrays, np.int32(COUNT), size=(1,))
        return np.array(arrays).view(np.uint32)

    assert np.array_equal(results(HOT | {"CRULLER_SCHEDULE": "width=1"}), results(QUICK))

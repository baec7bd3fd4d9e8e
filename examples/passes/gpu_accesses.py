"""A profiler that counts, by line, the uncoalesced accesses and bank conflicts that a GPU would have. It needs none.

    cruller run --load gpu_accesses.py --passes gpu-accesses -- python application.py

A warp is 32 work-items of a group. Their Nth runs of one load or store are taken for one request, as they are unless
the items branch apart inside a loop. Some warps, spread over each launch, record their addresses; `warps=0` means all.
Atomic operations, copies of whole structs, images, and the loads and stores of halves by builtins are not counted.
"""

import re
from collections import Counter, defaultdict

from cruller.opt import GENERIC, GLOBAL, LOCAL, Builder, Module, Op, Results, helper, module_pass, pointer_type, record

WARP, SECTOR_BYTES, BANKS, BANK_BYTES = 32, 32, 32, 4
SOURCE = f"""
int lane(void) {{ return get_local_linear_id() % {WARP}; }}
int space(void *address) {{ return to_global(address) ? {GLOBAL:d} : to_local(address) ? {LOCAL:d} : 0; }}

long sampled_warp(long wanted) {{
    long groups = get_num_groups(0) * get_num_groups(1) * get_num_groups(2);
    long group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    long items = get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
    long in_group = (items + {WARP - 1}) / {WARP}, warp = group * in_group + get_local_linear_id() / {WARP};
    long step = wanted && groups * in_group > wanted ? groups * in_group / wanted | 1 : 1;
    return warp % step ? -1 : warp;
}}
"""


@module_pass
def gpu_accesses(module: Module, warps: int = 16) -> None:
    """Count a GPU's uncoalesced accesses and bank conflicts by source line."""
    for site, access in enumerate(module.instructions(Op.LOAD, Op.STORE, Op.CALL)):
        build, place = Builder.before(access), access.position
        if access.op is not Op.CALL:
            address, size = access.address, access.accessed_type.size
        elif builtin := re.match(r"_Z\d+v(load|store)\d", access.callee_name):
            vector = access.type if builtin[1] == "load" else access.arguments[0].type
            offset, base = access.arguments[-2:]
            address = build.gep(vector.scalar, base, build.mul(offset, vector.lanes))
            size = vector.scalar.size * vector.lanes
        else:
            continue
        if address.type in map(pointer_type, (GLOBAL, LOCAL, GENERIC)) and place is not None:
            warp = build.call(helper(module, SOURCE, "sampled_warp"), warps)
            with build.if_then(build.compare("sge", warp, 0)):
                generic = build.cast(Op.ADDRSPACECAST, address, pointer_type(GENERIC))
                space = build.call(helper(module, SOURCE, "space"), generic)
                what = place.file, place.line, space, size, site
                record(build, "access", *what, warp, build.call(helper(module, SOURCE, "lane")), address)


def cost(space: int, size: int, addresses: list[int]) -> tuple[int, int]:
    """The sectors or the turns that a request takes, and the least that so many bytes could."""
    unit = SECTOR_BYTES if space == GLOBAL else BANK_BYTES
    units = {each for address in addresses for each in range(address // unit, (address + size - 1) // unit + 1)}
    if space == GLOBAL:
        return len(units), -(-len(set(addresses)) * size // SECTOR_BYTES)
    return max(Counter(word % BANKS for word in units).values()), -(-len(units) // BANKS)


@gpu_accesses.at_end
def show(results: Results) -> None:
    costs = defaultdict(list)
    for launch in results.launches:
        requests, runs = defaultdict(list), Counter[tuple[int, int, int]]()
        for file, line, space, size, site, warp, lane, address in launch.records["access"]:
            runs[site, warp, lane] += 1
            requests[file, line, space, size, site, warp, runs[site, warp, lane]].append(address)
        for (file, line, space, size, *_), addresses in requests.items():
            if space in (GLOBAL, LOCAL):  # a generic pointer may be to private memory
                costs[file, line, space].append(cost(space, size, addresses))
    for (file, line, space), each in sorted(costs.items()):
        fault, unit = ("uncoalesced", "sectors") if space == GLOBAL else ("with bank conflicts", "turns")
        taken, least = map(sum, zip(*each, strict=True))
        bad = sum(took > could for took, could in each)
        print(f"{file}:{line}: {bad} of {len(each)} requests {fault}, {taken} {unit} where {least} would do")

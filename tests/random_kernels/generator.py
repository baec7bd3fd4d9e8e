"""Puts a random kernel together, then takes out the statements that the model finds undefined."""

import random

from random_kernels import model
from random_kernels.cooperation import CooperativeStatements
from random_kernels.operations import binary, when
from random_kernels.plan import FunctionPlan, Plan
from random_kernels.program import Program
from random_kernels.runtime import Undefined
from random_kernels.scope import Level, Scope
from random_kernels.syntax import Function, c_lines, words

# Each kernel takes some of these.
FEATURES = frozenset(
    {
        "atomics",
        "barriers",  # and everything else that knows of groups
        "collectives",
        "doubles",
        "far_offsets",  # global offsets near 2^31 and 2^32
        "goto",
        "guard_pages",
        "helpers",
        "loose",  # contracted arithmetic and maths functions, which only another run can check
        "non_uniform",
        "overlap",  # one buffer passed twice, or beside its own sub-buffer
        "sub_groups",
        "vectors",
    }
)


def _function(plan, name, level, budget, attributes):
    function = FunctionPlan(plan, is_kernel=name == "random_kernel")
    make, known = CooperativeStatements(function, budget), tuple(function.known)
    together, apart = (Scope(each, known, jumps={"return": each}) for each in (Level.GROUP, Level.ITEM))
    body = []
    if level == Level.GROUP:
        body += make.block(together, 2 + budget // 4)
        body += make.make_read_bins(together) or []
    make.budget = max(make.budget, 1)
    rest = make.block(apart, 2 + budget // 4)
    if function.is_kernel and plan.random.random() < 0.4:
        guard = binary(plan.random.choice([function.linear, function.x]), ">=", plan.bounds[0])
        rest.insert(0, when(guard, make.leave()[-1:]))
    body += rest
    used = words("\n".join(c_lines(body)))
    for array in function.private_arrays:
        if array.name in used:
            body += make.over_array(array, lambda place, _: make.observe(place.load()))
            if array in function.unset_arrays:
                body[:0] = make.over_array(array, lambda place, index: [place.store(make.spread(index, place.type))])
    body += [each for k in known if k.is_variable and k.value.c in used for each in make.observe(k.value)]
    if function.is_kernel and plan.grouped:
        body[:0] = make.set_shared_memory(together)
    return Function(name, tuple(function.declarations), tuple(body + make.leave()), attributes)


def _draft(plan, sub_group_size):
    pick = plan.random.choice
    for number in range(pick([1, 2]) * ("helpers" in plan.features)):
        level = pick([Level.GROUP, Level.ITEM]) if plan.grouped else Level.ITEM
        attributes = pick(["", "static ", "__attribute__((noinline)) "])
        plan.helpers.append((_function(plan, f"helper{number}", level, pick([1, 3, 5]), attributes), level))
    attributes = ""
    if plan.local and not plan.ragged and plan.random.random() < 0.15:
        attributes = f"__attribute__((reqd_work_group_size{(*plan.local, 1, 1)[:3]})) "
    level = Level.GROUP if plan.grouped else Level.ITEM
    kernel = _function(plan, "random_kernel", level, pick([2, 4, 6, 10, 16, 28]), attributes)
    is_new = plan.ragged or plan.features & {"sub_groups", "collectives"}
    options = pick(["-cl-std=CL2.0", "-cl-std=CL3.0"] + ["", "", "-cl-std=CL1.2"] * (not is_new)) + " -w"
    functions = (*(helper for helper, _ in plan.helpers), kernel)
    program = Program(functions, tuple(plan.parameters), plan.size, plan.local, plan.offset, options, sub_group_size)
    return program.with_changes({})


def generate(seed, features=FEATURES, sub_group_size=16, focus=()):
    """The `Program` of a seed. Its `case()` can be run. `focus` names kinds of statement to favour."""
    source = random.Random(seed)
    program = _draft(Plan(source, features, focus), sub_group_size)
    while True:
        try:
            model.execute(program)
        except Undefined as error:
            if (culprit := error.statement) is None:  # it ran too long
                program = _draft(Plan(source, features, focus), sub_group_size)
            else:
                is_branch = getattr(culprit, "kind", None) == "if"
                program = program.with_changes({culprit: culprit.blocks[1] if is_branch else ()})
        else:
            return program

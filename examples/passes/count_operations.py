"""A pass that only reads.

cruller opt kernel.cl --load count_operations.py --passes count-operations:top=3 -o /dev/null
"""

from collections import Counter

from cruller.opt import Function, Loops, function_pass


@function_pass
def count_operations(function: Function, top: int = 5) -> None:
    """Print each function's commonest operations, and how many of its instructions stand in loops."""
    loops = Loops(function)
    counts = Counter(instruction.op for instruction in function.instructions())
    in_loops = sum(loops.depth(instruction.block) > 0 for instruction in function.instructions())
    commonest = ", ".join(f"{count} {op}" for op, count in counts.most_common(top))
    print(f"{function.name}: {counts.total()} instructions, {in_loops} in loops; {commonest}")

"""LLVM's passes, by the names that its `opt` gives them."""

from collections.abc import Callable

from cruller.ir.values import Module
from cruller.opt.definition import Pass
from cruller.opt.llvm_text import after_llvm, is_opencl
from cruller.passes.lower.make_safe import make_safe, remove_unset_fills

# Each with its name in `libllvm`. llvmlite has neither mem2reg nor the older gvn, so their successors stand in.
_STEPS = {
    "sroa": ("sroa", "Turn stack slots into values."),
    "mem2reg": ("sroa", "The same as sroa, which does all that mem2reg does."),
    "reg2mem": ("register_to_memory", "Pass values between blocks through stack slots."),
    "instcombine": ("instruction_combine", "Simplify instructions."),
    "aggressive-instcombine": ("aggressive_instcombine", "Simplify longer patterns."),
    "reassociate": ("reassociate", "Reorder sums and products."),
    "newgvn": ("new_gvn", "Compute equal values once."),
    "gvn": ("new_gvn", "The same as newgvn."),
    "sccp": ("sccp", "Propagate constants."),
    "ipsccp": ("ipsccp", "Propagate constants between functions."),
    "dce": ("dead_code_elimination", "Remove unused instructions."),
    "adce": ("aggressive_dce", "Remove unused instructions, cycles of them and branches."),
    "dse": ("dead_store_elimination", "Remove stores that nothing reads."),
    "memcpyopt": ("mem_copy_opt", "Simplify copies and fills."),
    "sink": ("sinking", "Move instructions into the branches that use them."),
    "simplifycfg": ("simplify_cfg", "Merge blocks, and turn branches into selects."),
    "jump-threading": ("jump_threading", "Skip tests whose outcome an earlier branch has decided."),
    "break-crit-edges": ("break_critical_edges", "Split edges from a branch to a join."),
    "lower-switch": ("lower_switch", "Turn switches into branches."),
    "mergereturn": ("unify_function_exit_nodes", "Give each function one return."),
    "tailcallelim": ("tail_call_elimination", "Turn recursion at a function's end into a loop."),
    "loop-simplify": ("loop_simplify", "Give loops a preheader, one latch and exits of their own."),
    "lcssa": ("lcssa", "Make values leave loops through phis."),
    "loop-rotate": ("loop_rotate", "Move a loop's test to its end."),
    "loop-unroll": ("loop_unroll", "Unroll loops."),
    "loop-deletion": ("loop_deletion", "Remove loops that have no effect."),
    "loop-reduce": ("loop_strength_reduce", "Reduce the strength of addresses in loops."),
    "always-inline": ("always_inliner", "Inline functions that are marked always_inline."),
    "argpromotion": ("argument_promotion", "Pass values in place of pointers to them."),
    "deadargelim": ("dead_arg_elimination", "Remove unused arguments."),
    "function-attrs": ("post_order_function_attributes", "Infer what functions do to memory."),
    "globalopt": ("global_opt", "Simplify variables."),
    "globaldce": ("global_dead_code_eliminate", "Remove unused functions and variables."),
    "constmerge": ("constant_merge", "Merge equal constants."),
    "instnamer": ("instruction_namer", "Give every value a name."),
    **{f"O{level}": (f"O{level}", f"Run the pipeline of level {level}.") for level in range(4)},
}


def _llvm(step: str) -> Callable[[Module], Module]:
    def run(module: Module) -> Module:
        if not is_opencl(module):
            return after_llvm(module, step)
        # LLVM knows nothing of other work-items, and would take the memory that they share for one thread's own.
        make_safe(module)
        shared = {variable.name: variable.linkage for variable in module.variables if not variable.read_only}
        for name in shared:
            module.globals[name].linkage = "" if shared[name] != "external" else "external"
        module = after_llvm(module, step)
        for name in shared.keys() & module.globals.keys():
            module.globals[name].linkage = shared[name]
        remove_unset_fills(module)
        return module

    return run


LLVM_PASSES = [Pass(_llvm(step), False, name, f"LLVM: {summary}") for name, (step, summary) in _STEPS.items()]

"""The targets. Each is a package that offers the same names:

PIPELINE                                  its passes, in their order
list_schedules(request, machine)          the schedules that are worth trying, the best first
lower_kernel(request, machine, runner)    the `Kernel` after all those passes, with its `schedule`
make_code(kernel, runner)                 what the driver loads
emit_ir(kernel, runner)                   its final IR
emit_final(kernel, runner)                its assembly, or for Vulkan its SPIR-V
"""

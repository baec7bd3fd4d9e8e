"""How a program that passes have instrumented hands counters and records back. See pass_results.py."""

from enum import IntEnum

RESULTS_SETTING = "CRULLER_RESULTS"  # the folder
RESULT_PREFIX = "cruller-result:"  # of a kernel's format, which the driver then prints to that folder
RESULT_BUFFER_BYTES = 256 << 20  # for all that a launch on the CPU prints and hands back, while there is a folder
REAL_BITS = "bits"  # JSON has no infinities, so a real number is an object with this member


class ResultKind(IntEnum):
    COUNTER = 0
    RECORD = 1
    LOSS = 2  # there was no room for more
    END = 3  # of a launch, or of a C program
    PENDING = 4  # with 1 when counting begins, and -1 when the counters have been handed back

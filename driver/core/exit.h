/* Keeps our threads out of a library that the process's exit is taking apart. NVIDIA's compiler does not survive that.
 */
#pragma once

#include <stdbool.h>

/* From now on an exit first waits for those who have entered. Call it after the library has set up its own handlers. */
void exit_watch(void);
bool exit_has_begun(void);
/* False once the exit has begun, unless the thread is the application's: its exit handlers may use OpenCL. */
bool exit_enter(void);
void exit_leave(void);

/* Keeps all threads out of a GPU's driver while the process's exit takes it apart. No driver survives a call then. */
#pragma once

#include <stdbool.h>

typedef enum {
    EXIT_BEGUN,     /* Handlers that a driver's compiler set up as it worked may run at any time now. */
    EXIT_UNLOADING, /* The driver's own handlers come next. Until then, the application's may run commands. */
    EXIT_STAGES,
} ExitStage;

/* From now on an exit reaches the stage, and there waits for those who have entered. Call these whenever the driver
 * may have set up handlers of its own. */
void exit_watch_beginning(void);
void exit_watch_unloading(void);
bool exit_has_reached(ExitStage stage);
/* False once the stage is reached. Otherwise `exit_leave` must follow. */
bool exit_enter(ExitStage stage);
void exit_leave(ExitStage stage);

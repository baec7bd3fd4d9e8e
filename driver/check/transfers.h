/* Follows unset bytes through the commands that copy, fill and map, and notices where the host reads one. */
#pragma once

#include "core/command.h"

/* With the lock, for such a command that is ready. */
void follow_unset_bytes(Command *command);

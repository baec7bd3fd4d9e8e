/* Starts the compiler so that the host never knows: it gets no child, no SIGCHLD and no call of its fork handlers. */
#pragma once

/* `channel` becomes the compiler's three standard streams. Returns 0 or an error number. */
int spawn_compiler(const char *interpreter, const char *target, int channel);

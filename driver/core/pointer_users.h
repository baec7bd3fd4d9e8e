/* The commands that may reach memory through pointers, from their enqueueing to their end. */
#pragma once

#include "core/command.h"

/* Makes a copy to or from the host one of them, if its host pointer may lead into an allocation. */
void pointer_users_consider(Command *command, cl_context context);
/* These are for commands with a `pointers.named`. */
void pointer_users_add(Command *command);
void pointer_users_remove(Command *command);
/* For a replay that lets go of its steps, just before its end. From then on it may reach anything. */
void pointer_users_forget_steps(Command *replay);

bool pointer_use_reaches(const PointerUse *use, cl_mem allocation);

/* Waits for those that may reach the allocation, and that are enqueued by now. */
cl_int pointer_users_await(cl_mem allocation);

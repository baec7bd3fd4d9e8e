/* Records for the profiler. While it is off, these do nothing. */
#pragma once

#include "core/command.h"
#include "timeline.h"

bool profile_enabled(void);
/* From now on, records go to the folder that the environment names, if any. */
void profile_read_setting(void);
/* For a timed command that has ended, and still holds what it used. */
void profile_command(const Command *command);
/* For a launch that is under way, and has waited for better code from `start` until now. */
void profile_wait(LaunchCommand *launch, uint64_t start);
/* For an entrant of a trial, as SPAN_KIND_ENTRANT says. */
void profile_entrant(const void *trial, const char *name, const uint64_t figures[3]);
/* For what the calling thread did from `start` until now. */
void profile_span(SpanKind kind, const char *name, uint64_t start, uint64_t bytes);

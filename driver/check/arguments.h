/* What is wrong with a launch before it runs. */
#pragma once

#include "core/launch.h"

/* With the lock. */
void check_arguments(const LaunchCommand *launch);

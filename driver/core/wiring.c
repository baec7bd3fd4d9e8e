#include "core/wiring.h"

Wiring wiring;

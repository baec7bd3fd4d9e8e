#include "core/sanitiser.h"

char sanitiser_token;

// Functions of a few instructions, whose results are exact or rounded once.
#include "real.h"

#define fmin __builtin_elementwise_minnum
#define fmax __builtin_elementwise_maxnum

real BUILTIN(fdim)(real x, real y) { return x <= y ? 0 : x - y; }

real BUILTIN(minmag)(real x, real y) { return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y); }
real BUILTIN(maxmag)(real x, real y) { return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y); }

// Adding a whole half would carry the number just below a half up to 1.
real BUILTIN(round)(real x) { return trunc(x + copysign(0.5f - EPSILON / 4, x)); }

real BUILTIN(fract)(real x, private real *whole) {
    *whole = floor(x);
    return ((x == 0) | (fabs(x) == INF)) ? copysign(REAL(0), x) : at_most(x - floor(x), 1 - EPSILON / 2);
}

real BUILTIN(modf)(real x, private real *whole) {
    *whole = trunc(x);
    return copysign(fabs(x) == INF ? 0 : x - trunc(x), x);
}

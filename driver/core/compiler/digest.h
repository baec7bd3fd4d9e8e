/* BLAKE2b, as in RFC 7693: names cache entries, and checks them and program binaries. */
#pragma once

#include "core/compiler.h"
#include "protocol.h"

typedef struct {
    uint8_t bytes[DIGEST_BYTES];
} Digest;

Digest digest_of(Bytes data);
bool digest_matches(Bytes data, const void *expected);

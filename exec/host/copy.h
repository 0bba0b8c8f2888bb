/* Copies into and out of memory that another core has just touched. */
#pragma once

#include <string.h>

#include <glib.h>

/* How far ahead of such a loop lines are asked for. A processor's own prefetcher stops at each
 * page, and never asks for the right to write. */
#define RONDO_PREFETCH_BYTES 1024

void rondo_copy_long(char *to, const char *from, gsize bytes);

static inline char *rondo_copy(char *to, const char *from, gsize bytes)
{
    if (bytes < 2 * RONDO_PREFETCH_BYTES)
        return memcpy(to, from, bytes);
    rondo_copy_long(to, from, bytes);
    return to;
}

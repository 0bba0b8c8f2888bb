/* Copies into and out of memory that another core has just touched. */
#pragma once

#include <string.h>

#include <glib.h>

/* How far ahead it asks for the right to write a line. */
#define RONDO_COPY_AHEAD_BYTES 2048

void rondo_copy_long(char *to, const char *from, gsize bytes);

static inline char *rondo_copy(char *to, const char *from, gsize bytes)
{
    if (bytes < RONDO_COPY_AHEAD_BYTES)
        return memcpy(to, from, bytes);
    rondo_copy_long(to, from, bytes);
    return to;
}

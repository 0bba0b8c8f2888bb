/* LL and LL128: slices in lines whose flags say that they have arrived.
 *
 *     LL      | 4 data | flag | 4 data | flag |    each half is one 8-byte store
 *     LL128   | 120 data               | flag |    the flag is stored last, with release order
 *
 * The first line holds the slice's tag and length. Lines are aligned to 16. */
#pragma once

#include "base/names.h"

#define RONDO_LINES_EXTRA_BYTES 128 /* beyond what rondo_wire_bytes() counts */

typedef struct {
    RondoProto proto;
    guint64 slice; /* its number on the connection */
    guint32 tag;
    gsize bytes; /* of payload */
} RondoLines;

gsize rondo_lines_wire_bytes(const RondoLines *lines);
/* @slot has @slot_bytes, and is used again every 8 slices or fewer. */
void rondo_lines_pack(const RondoLines *lines, char *slot, gsize slot_bytes, const char *data);

typedef enum { RONDO_LINES_PARTIAL, RONDO_LINES_WHOLE, RONDO_LINES_FOREIGN } RondoUnpacked;
/* Goes on from @done, which starts at 0, for as far as the flags are there. @data has room for the
 * payload rounded up to whole lines. */
RondoUnpacked rondo_lines_unpack(const RondoLines *lines, const char *slot, char *data,
                                 gsize *done);

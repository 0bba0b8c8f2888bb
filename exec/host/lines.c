#include "exec/host/lines.h"

#include <stdatomic.h>
#include <string.h>

#include "schedule/cursor.h"

typedef _Atomic guint64 Word;

typedef struct {
    char data[120];
    Word flag;
} Line128;

/* LL's flag is never 0, as fresh memory is, and comes round every 2^31 slices. Twice in that time,
 * every slot is filled with flags to its end, so that none can lie there until it is valid again.
 */
#define LL_CLEANING 0x3ffffff8

static guint64 ll_flag(guint64 slice)
{
    return (slice | 0x80000000) << 32;
}

gsize rondo_lines_wire_bytes(const RondoLines *lines)
{
    return (gsize)rondo_wire_bytes((int)lines->proto, (long long)lines->bytes) +
           (lines->proto == RONDO_LL ? 16 : sizeof(Line128));
}

static void put(Word *word, guint64 value)
{
    atomic_store_explicit(word, value, memory_order_relaxed);
}

static void pack_ll(const RondoLines *lines, Word *words, gsize slot_bytes, const char *data)
{
    guint64 flag = ll_flag(lines->slice);
    Word *word = words + 2;
    gsize at = 0;
    for (guint32 part = 0; at + 4 <= lines->bytes; at += 4) {
        memcpy(&part, data + at, 4);
        put(word++, flag | part);
    }
    if (at < lines->bytes) {
        guint32 part = 0;
        memcpy(&part, data + at, lines->bytes - at);
        put(word++, flag | part);
    }
    /* Last, so that a waiting reader does not pull the line away between the stores. */
    put(&words[1], flag | lines->bytes);
    put(&words[0], flag | lines->tag);
    if ((lines->slice & LL_CLEANING) == LL_CLEANING)
        while (word < words + slot_bytes / sizeof *word)
            put(word++, flag);
}

static RondoUnpacked unpack_ll(const RondoLines *lines, const Word *words, char *data, gsize *done)
{
    guint64 flag = ll_flag(lines->slice);
    const guint32 header[2] = { lines->tag, (guint32)lines->bytes };
    gsize count = 2 + (lines->bytes + 3) / 4;
    for (gsize at = *done; at < count; at++) {
        guint64 word = atomic_load_explicit(&words[at], memory_order_relaxed) ^ flag;
        guint32 part = (guint32)word;
        if (word != part) {
            *done = at;
            return RONDO_LINES_PARTIAL;
        }
        if (at >= 2)
            memcpy(data + 4 * (at - 2), &part, 4);
        else if (part != header[at])
            return RONDO_LINES_FOREIGN;
    }
    return RONDO_LINES_WHOLE;
}

static void pack_ll128(const RondoLines *lines, Line128 *line, const char *data)
{
    const guint32 header[2] = { lines->tag, (guint32)lines->bytes };
    memcpy(line->data, header, sizeof header);
    for (gsize at = 0;; at += sizeof line->data) {
        atomic_store_explicit(&line++->flag, lines->slice + 1, memory_order_release);
        if (at >= lines->bytes)
            return;
        if (lines->bytes - at >= sizeof line->data)
            memcpy(line->data, data + at, sizeof line->data);
        else
            memcpy(line->data, data + at, lines->bytes - at);
    }
}

static RondoUnpacked unpack_ll128(const RondoLines *lines, const Line128 *line, char *data,
                                  gsize *done)
{
    const guint32 header[2] = { lines->tag, (guint32)lines->bytes };
    gsize count = 1 + (lines->bytes + sizeof line->data - 1) / sizeof line->data;
    for (gsize at = *done; at < count; at++) {
        if (atomic_load_explicit(&line[at].flag, memory_order_acquire) != lines->slice + 1) {
            *done = at;
            return RONDO_LINES_PARTIAL;
        }
        if (at > 0)
            memcpy(data + (at - 1) * sizeof line->data, line[at].data, sizeof line->data);
        else if (memcmp(line->data, header, sizeof header) != 0)
            return RONDO_LINES_FOREIGN;
    }
    return RONDO_LINES_WHOLE;
}

void rondo_lines_pack(const RondoLines *lines, char *slot, gsize slot_bytes, const char *data)
{
    if (lines->proto == RONDO_LL)
        pack_ll(lines, (void *)slot, slot_bytes, data);
    else
        pack_ll128(lines, (void *)slot, data);
}

RondoUnpacked rondo_lines_unpack(const RondoLines *lines, const char *slot, char *data, gsize *done)
{
    return lines->proto == RONDO_LL ? unpack_ll(lines, (const void *)slot, data, done)
                                    : unpack_ll128(lines, (const void *)slot, data, done);
}

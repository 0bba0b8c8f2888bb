/* On x86, memcpy() takes a string instruction for these lengths, which writes to lines in another
 * core's cache at little more than half the rate of this loop. */
#include "exec/host/copy.h"

#include "exec/host/reduce.h"

#ifdef __x86_64__
enum { LINE_BYTES = 64 };

typedef char Half __attribute__((vector_size(LINE_BYTES / 2), aligned(1), may_alias));

/* A processor that lacks PREFETCHW but has AVX2 takes it for a no-op. */
__attribute__((target("avx2,prfchw"))) static void copy_lines(char *to, const char *from,
                                                              gsize bytes)
{
    gsize at = LINE_BYTES - GPOINTER_TO_SIZE(to) % LINE_BYTES;
    memcpy(to, from, LINE_BYTES);
    for (; at + LINE_BYTES <= bytes; at += LINE_BYTES) {
        /* Never past the end, where the next slice's reader may be waiting. */
        gsize ahead = MIN(at + RONDO_COPY_AHEAD_BYTES, bytes - 1);
        __builtin_prefetch(to + ahead, 1);
        *(Half *)(to + at) = *(const Half *)(from + at);
        *(Half *)(to + at + sizeof(Half)) = *(const Half *)(from + at + sizeof(Half));
    }
    memcpy(to + bytes - LINE_BYTES, from + bytes - LINE_BYTES, LINE_BYTES);
}
#endif

void rondo_copy_long(char *to, const char *from, gsize bytes)
{
#ifdef __x86_64__
    if (rondo_isa_best() >= RONDO_AVX2) {
        copy_lines(to, from, bytes);
        return;
    }
#endif
    memcpy(to, from, bytes);
}

/* A binary min-heap of times, each with a number. Inline, because it is the event engine's hot
 * loop. */
#pragma once

#include <glib.h>

typedef struct {
    gint64 at;
    int what;
} RondoHeapEntry;

typedef struct {
    RondoHeapEntry *entries;
    int count, room;
} RondoHeap;

static inline void rondo_heap_lift(RondoHeapEntry *entries, gsize hole, RondoHeapEntry entry)
{
    for (; hole > 0 && entry.at < entries[(hole - 1) / 2].at; hole = (hole - 1) / 2)
        entries[hole] = entries[(hole - 1) / 2];
    entries[hole] = entry;
}

static inline void rondo_heap_push(RondoHeap *heap, gint64 at, int what)
{
    if (heap->count == heap->room) {
        heap->room = MAX(4, 2 * heap->room);
        heap->entries = g_renew(RondoHeapEntry, heap->entries, heap->room);
    }
    rondo_heap_lift(heap->entries, (gsize)heap->count++, (RondoHeapEntry){ at, what });
}

/* The hole sinks all the way, with no branch to mispredict; the last entry rarely rises far. */
static inline RondoHeapEntry rondo_heap_pop(RondoHeap *heap)
{
    RondoHeapEntry *entries = heap->entries;
    RondoHeapEntry top = entries[0];
    gsize count = (gsize)--heap->count;
    gsize hole = 0;
    for (gsize child = 1; child < count; child = 2 * hole + 1) {
        child += entries[child + 1].at < entries[child].at;
        entries[hole] = entries[child];
        hole = child;
    }
    rondo_heap_lift(entries, hole, entries[count]);
    return top;
}

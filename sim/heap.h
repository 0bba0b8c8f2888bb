/* A four-way min-heap of times, each with a number. Inline, because it is the event engine's hot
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
    for (; hole > 0 && entry.at < entries[(hole - 1) / 4].at; hole = (hole - 1) / 4)
        entries[hole] = entries[(hole - 1) / 4];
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
    gsize first = 1;
    for (; first + 4 <= count; first = 4 * hole + 1) {
        gsize left = first + (entries[first + 1].at < entries[first].at);
        gsize right = first + 2 + (entries[first + 3].at < entries[first + 2].at);
        gsize least = left + (right - left) * (entries[right].at < entries[left].at);
        entries[hole] = entries[least];
        hole = least;
    }
    if (first < count) {
        gsize least = first;
        for (gsize child = first + 1; child < count; child++)
            least = entries[child].at < entries[least].at ? child : least;
        entries[hole] = entries[least];
        hole = least;
    }
    rondo_heap_lift(entries, hole, entries[count]);
    return top;
}

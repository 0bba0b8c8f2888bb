/* A binary min-heap of times, each with a number. Inline, because it is the event engine's hot
 * loop. */
#pragma once

#include <glib.h>

typedef struct {
    gint64 at;
    int what; /* breaks ties, so that the order never depends on how the heap is arranged */
} RondoHeapEntry;

typedef struct {
    RondoHeapEntry *entries;
    int count, room;
} RondoHeap;

static inline gboolean rondo_heap_before(RondoHeapEntry a, RondoHeapEntry b)
{
    return (a.at < b.at) | ((a.at == b.at) & (a.what < b.what));
}

static inline void rondo_heap_push(RondoHeap *heap, gint64 at, int what)
{
    if (heap->count == heap->room) {
        heap->room = MAX(4, 2 * heap->room);
        heap->entries = g_renew(RondoHeapEntry, heap->entries, heap->room);
    }
    RondoHeapEntry entry = { at, what };
    int hole = heap->count++;
    for (; hole > 0 && rondo_heap_before(entry, heap->entries[(hole - 1) / 2]);
         hole = (hole - 1) / 2)
        heap->entries[hole] = heap->entries[(hole - 1) / 2];
    heap->entries[hole] = entry;
}

static inline RondoHeapEntry rondo_heap_pop(RondoHeap *heap)
{
    RondoHeapEntry *entries = heap->entries;
    RondoHeapEntry top = entries[0];
    RondoHeapEntry last = entries[--heap->count];
    int hole = 0;
    for (int child = 1; child < heap->count; child = 2 * hole + 1) {
        child += rondo_heap_before(entries[child + 1], entries[child]);
        if (!rondo_heap_before(entries[child], last))
            break;
        entries[hole] = entries[child];
        hole = child;
    }
    entries[hole] = last;
    return top;
}

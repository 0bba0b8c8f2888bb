/* Memory whose size depends on a message or a connection. */
#pragma once

#include <errno.h>
#include <stdlib.h>

#include "base/numbers.h"

/* GLib aborts where a small allocation fails, so a large one must not take the last of the memory.
 * Returns: (transfer full): @bytes aligned to 128, for free(); or NULL with errno set. */
static inline void *rondo_try_alloc(gsize bytes)
{
    enum { ALIGNMENT = 128, HEADROOM_BYTES = 512 << 10 };
    void *memory = aligned_alloc(ALIGNMENT, (gsize)rondo_round_up((gint64)bytes, ALIGNMENT));
    g_autofree void *headroom = memory != NULL ? g_try_malloc(HEADROOM_BYTES) : NULL;
    if (headroom != NULL)
        return memory;
    free(memory);
    errno = ENOMEM;
    return NULL;
}

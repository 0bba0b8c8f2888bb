/* What a collective needs before and after its schedule: scratch, the two halves of an average, and
 * copies where the caller's buffers are not as the schedule takes them to be. */
#pragma once

#include "exec/host/task.h"

/* For one collective at a time. It starts zeroed. */
typedef struct {
    RondoSpace scratch, copies;
} RondoStaging;

/* Whether the two overlap in any way but that of a call in place. */
gboolean rondo_buffers_clash(const RondoCall *call, int rank, int ranks, const void *input,
                             const void *output);

/* Sets the task's buffers and its scaler. */
gboolean rondo_staging_begin(RondoStaging *staging, RondoTask *task, int rank, int ranks,
                             GError **error);
void rondo_staging_end(const RondoTask *task, int rank, int ranks);
void rondo_staging_clear(RondoStaging *staging);

/* The model engine. Its cost does not depend on the size of a message. */
#pragma once

#include "sim/load.h"

/* The last first loop that was timed on one wiring: all long messages have the same. Starts zeroed.
 */
typedef struct {
    GBytes *key;
    double *finish_us;
} RondoModelMemo;

void rondo_model_memo_clear(RondoModelMemo *memo);

/* @load is the job's, over all loops. */
RondoTiming rondo_model_time(const RondoJob *job, const RondoLoad *load, RondoModelMemo *memo);

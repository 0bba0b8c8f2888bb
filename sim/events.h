/* The discrete-event engine: every slice of every lane, in integer time. */
#pragma once

#include "sim/load.h"

/* Called now and then with the share of the work that is done. */
typedef void (*RondoProgress)(double done, void *data);

typedef struct {
    gboolean all_calls; /* simulate every timed call, instead of extending the first few */
    RondoProgress progress;
    void *progress_data;
} RondoEventsOptions;

/* How many calls rondo_events_time() simulates, if one has @slices. */
int rondo_events_calls(double slices, gboolean all_calls);
/* @load is the job's, over all loops. */
RondoTiming rondo_events_time(const RondoJob *job, const RondoLoad *load,
                              const RondoEventsOptions *options);

/* Simulates @calls launches back to back (engine.c), and tells when each rank finished the last
 * two. Returns: the slices that it simulated. */
gint64 rondo_engine_run(const RondoJob *job, double ticks_per_us, int calls, double *before_us,
                        double *last_us, void (*tick)(gint64 slices, void *data), void *data);

/* The time of one call. */
#pragma once

#include "studies/question.h"

typedef struct {
    RondoCall call;
    int ranks;
    gint64 size_bytes;
    RondoAlgo algo; /* RONDO_ALGO_AUTO for a user's schedule */
    const char *algo_name;
    RondoProto proto;
    int channels;
    RondoEngine engine;
    RondoTiming timing;
    double algbw_gbs, busbw_gbs;
    RondoBottleneck bottleneck;
} RondoPrediction;

/* @engine is events or model, and @method's algorithm is not RONDO_ALGO_BEST. A user's schedule
 * must have been proved for @call. */
gboolean rondo_predict_call(RondoCluster *cluster, const RondoCall *call, const RondoMethod *method,
                            RondoEngine engine, const RondoEventsOptions *options,
                            RondoPrediction *prediction, GError **error);

/* About how many seconds that would take the event engine. */
gboolean rondo_predict_cost(RondoCluster *cluster, const RondoCall *call, const RondoMethod *method,
                            gboolean no_shortcuts, double *seconds, GError **error);

/* Returns: (transfer full): such as "NIC, 49 of 50 GB/s". */
char *rondo_prediction_limit(const RondoPrediction *prediction, const RondoMachine *machine);

/* What a user asks of a cluster, apart from the sizes. */
#pragma once

#include "sim/events.h"
#include "studies/laid.h"

typedef enum { RONDO_ENGINE_AUTO, RONDO_ENGINE_EVENTS, RONDO_ENGINE_MODEL } RondoEngine;
extern const char *const rondo_engine_names[];

#define RONDO_EVERY_ROOT (-1)

typedef struct {
    RondoCall call; /* without its count */
    RondoAlgo algos[RONDO_ALGO_BEST + 1];
    int algo_count; /* 0 if none was named */
    RondoProto proto;
    int channels;
    GPtrArray *schedules; /* of RondoMsccl; may be NULL */

    RondoEngine engine;
    gboolean no_shortcuts;
    RondoProgress progress; /* both may be NULL */
    void (*announce)(const char *text,
                     void *data); /* of work that will take long, before it starts */
    void *callback_data;
} RondoQuestion;

RondoQuestion rondo_question_default(void);
/* @name is algo (a list), proto, channels, dtype, op, root, grouped or engine. */
gboolean rondo_question_set(RondoQuestion *question, const char *name, const char *value,
                            GError **error);
/* Fails if the root, or a user's schedule, does not fit the cluster. */
gboolean rondo_question_fits(const RondoQuestion *question, const RondoCluster *cluster,
                             GError **error);
gboolean rondo_question_fits_ranks(const RondoQuestion *question, int ranks, GError **error);

/* Returns: (transfer full): of RondoMethod, one for each algorithm and schedule that was named. */
GArray *rondo_question_methods(const RondoQuestion *question);
/* The call that @method makes for a size; see rondo_call_set_bytes(). */
RondoCall rondo_question_call(const RondoQuestion *question, const RondoMethod *method, int ranks,
                              gint64 bytes, gboolean as_nccl_tests);

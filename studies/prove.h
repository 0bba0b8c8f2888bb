/* Runs the checker over the schedules, sizes, roots and placements that a question covers. */
#pragma once

#include "studies/question.h"

typedef struct {
    const char *algo;
    RondoProto proto;
    int cases;   /* that were checked */
    char *fault; /* the first that was found, or NULL */
} RondoProof;

/* Without @sizes (of gint64) it takes one element, an odd size, and one of several loops. Without
 * an algorithm or protocol it takes all that fit. Returns: (transfer full): of RondoProof. */
GArray *rondo_prove(const RondoCluster *cluster, const RondoQuestion *question, const GArray *sizes,
                    GError **error);

/* Checks a user's schedule for one call, as cheaply as that can be done: loops after the first full
 * one add nothing. */
gboolean rondo_prove_user(const RondoMsccl *user, const RondoPlan *plan, const RondoCall *call,
                          RondoProto proto, GError **error);

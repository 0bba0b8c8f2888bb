/* What NVLS, NVLS tree and CollNet direct have in common: some ranks of each node are heads, and
 * head h is in charge of chunk h of every loop.
 *
 *     all ranks --scatter--> head h --up--> other nodes' head h
 *     all ranks <--gather--- head h <-down-'
 */
#pragma once

#include "schedule/builder.h"

typedef enum { RONDO_HEADS_BY_TREE, RONDO_HEADS_BY_FABRIC } RondoHeadsJoin;

/* With @nvswitch, that reduces and multicasts for the heads; else they talk to each rank. */
void rondo_build_heads(RondoSchedule *schedule, const RondoRequest *request, int channels,
                       gboolean nvswitch, RondoHeadsJoin join);
/* Allgather and reduce-scatter across nodes need every rank to be a head. */
const char *rondo_heads_obstacle(const RondoPlan *plan, RondoCollective collective, int heads);
double rondo_heads_bulk(const RondoRequest *request, const RondoCutting *cutting);

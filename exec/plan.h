/* How the executor lays algorithms on hosts, and which it takes when nobody says. */
#pragma once

#include "planner/planner.h"

/* @hosts has a number for each rank, equal where ranks share memory. Rings and chains follow the
 * order of the ranks. @buffer_bytes is NCCL_BUFFSIZE, or 0. Returns: (transfer full) */
RondoPlan *rondo_host_plan_new(const int *hosts, int ranks, int buffer_bytes);

/* The rank that runs a participant's lanes: the first of its node plays a switch. */
int rondo_host_plan_player(const RondoPlan *plan, int participant);

/* As rondo_comm_choose(). */
gboolean rondo_host_plan_choose(const RondoPlan *plan, const RondoCall *call,
                                const RondoMethod *method, RondoRequest *request, GError **error);

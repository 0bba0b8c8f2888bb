/* Builds schedules on a communicator and takes them through the checker. */
#pragma once

#include "schedule/check.h"
#include "tests/planner/comm.h"

/* Keys that shrink slots and chunks, so that a small call takes several loops. */
#define SMALL_BUFFERS                                                                              \
    "NCCL_BUFFSIZE=65536 NCCL_LL_BUFFSIZE=32768 NCCL_LL128_BUFFSIZE=65536 "                        \
    "NCCL_NVLS_CHUNKSIZE=16384"
#define LONE_GPUS "node.gpu=h100-sxm node.gpus=1 nic.count=1 nic.gbps=400 nic.attach=switch"

typedef struct {
    RondoCutting *cutting;
    RondoSchedule *schedule;
} Laid;

/* Returns: (transfer full) */
Laid *laid_new(const Comm *comm, RondoCall call, RondoForced forced);
void laid_free(Laid *laid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Laid, laid_free)

/* A lone sum of @count floats, as passed to NCCL. */
RondoCall call_of(RondoCollective collective, gint64 count);

/* Fails the test unless the call is sound, out of place and in place. */
void assert_sound(const Comm *comm, RondoCall call, RondoForced forced);
/* The same for each collective and protocol of @algo that fits @comm: one element, an odd count,
 * several loops, a group of calls, and every root. Returns: how many collectives fit. */
int assert_algo_sound(const Comm *comm, RondoAlgo algo);
/* The same on 1 to 33 nodes of one GPU, where @algo must fit that many @collectives. */
void assert_sound_at_each_rank_count(RondoAlgo algo, int collectives);

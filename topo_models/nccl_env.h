/* NCCL's variables, with NCCL's syntax and meaning. They never come from the environment. */
#pragma once

#include <glib.h>

#include "base/names.h"

/* How far apart two devices are, best first, under NCCL's names. */
typedef enum {
    RONDO_PATH_LOC,
    RONDO_PATH_NVL,
    RONDO_PATH_NVB,
    RONDO_PATH_C2C,
    RONDO_PATH_PIX,
    RONDO_PATH_PXB,
    RONDO_PATH_P2C,
    RONDO_PATH_PXN,
    RONDO_PATH_PHB,
    RONDO_PATH_SYS,
    RONDO_PATH_NET,
    RONDO_PATH_DIS,
} RondoPathType;
extern const char *const rondo_path_names[];

#define RONDO_UNSET (-1)

/* Every number is RONDO_UNSET until a variable sets it. */
typedef struct {
    int version; /* 10000 x major + 100 x minor + patch */
    /* By collective, a bit for each algorithm or protocol that is allowed. */
    int algos[RONDO_TUNED_COLLECTIVES];
    int protos[RONDO_TUNED_COLLECTIVES];

    int min_channels, max_channels, min_ctas, max_ctas;
    int threads, ll128_threads;
    int thread_thresholds[2][RONDO_PROTOS]; /* tree, then ring */
    int buffer_bytes[RONDO_PROTOS];

    int p2p_level, p2p_disable, shm_disable, nvb_disable, pxn_disable, mnnvl_enable;
    int gdr_level, gdr_read, gdr_c2c, ll128_c2c;
    int cross_nic, net_disable_intra, net_overhead_ns, ib_disable, net_is_socket;

    int nvls_enable, nvls_channels, nvls_chunk_bytes, nvls_tree_chunk_bytes;
    int collnet_enable, collnet_node_threshold, pat_enable;

    int min_p2p_channels, max_p2p_channels, channels_per_net_peer, p2p_pxn_level;
    int p2p_ll_threshold, p2p_net_ll;
    int p2p_net_chunk_bytes, p2p_nvl_chunk_bytes, p2p_pci_chunk_bytes;
} RondoNcclEnv;

void rondo_nccl_env_init(RondoNcclEnv *env, int version);
/* Returns: the variables that Rondo models, NULL-terminated. */
const char *const *rondo_nccl_variables(void);
/* @name is one of those. */
gboolean rondo_nccl_env_set(RondoNcclEnv *env, const char *name, const char *value, GError **error);

/* Whether the device @name, @port passes a list in the syntax of NCCL_IB_HCA. */
gboolean rondo_nccl_device_matches(const char *list, const char *name, int port);

static inline int rondo_or(int value, int otherwise)
{
    return value == RONDO_UNSET ? otherwise : value;
}

/* Whether this is NCCL 2.@minor or later. */
static inline gboolean rondo_nccl_since(const RondoNcclEnv *env, int minor)
{
    return env->version >= 20000 + 100 * minor;
}

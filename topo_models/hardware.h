/* GPU models, and the physical constants of each hardware family (data/hardware.ini).
 * Rates are in GB/s, where 0 is no limit. */
#pragma once

#include <glib.h>

#include "base/names.h"

typedef enum {
    RONDO_NVSWITCH,
    RONDO_NVLINK_MESH,
    RONDO_NVLINK_CUBEMESH,
    RONDO_NVLINK_BRIDGE,
    RONDO_PCIE3,
    RONDO_PCIE4,
    RONDO_PCIE5,
} RondoInterconnect;
typedef enum { RONDO_INTEL, RONDO_AMD, RONDO_ARM, RONDO_POWER, RONDO_ZHAOXIN } RondoCpuVendor;
typedef enum {
    RONDO_INFINIBAND,
    RONDO_ROCE,
    RONDO_EFA,
    RONDO_SLINGSHOT,
    RONDO_TCP,
    RONDO_IDEAL_NIC,
} RondoNicKind;

extern const char *const rondo_interconnect_names[];
extern const char *const rondo_cpu_names[];
extern const char *const rondo_nic_kind_names[];

typedef struct {
    const char *name;
    const char *family;
    int sm;
    int nvlinks;
    double c2c_gbs; /* of the coherent link to the CPU; 0 if it has none */
    int geforce;    /* no P2P over PCIe and no GPUDirect RDMA */
    int ideal;      /* the textbook's processor */

    /* Its usual server. */
    int gpus, gpus_per_switch, gpus_per_cpu, pcie, nics, nic_gbps;
    int interconnect, cpu, nic_kind;
} RondoGpuModel;

typedef struct {
    double kernel_us;              /* from launch to the first step, and back after the last */
    double setup_us[RONDO_PROTOS]; /* more of the same, for a protocol's connections */
    double step_us[RONDO_PROTOS];  /* a lane's fixed work for one slice */
    double copy_gbs[RONDO_PROTOS]; /* payload that one lane moves */
    double drain_gbs;              /* the same, for a Simple step that sends nothing */
    double block_lanes;            /* how many lanes' worth of copying one block can do */
    double nvlink_gbs;             /* line rate of one link */
    double nvlink_share;           /* of that, what stores between GPUs reach */
    double multicast_share;        /* and what traffic that the switch reduces or copies reaches */
    double nvlink_latency_us;
} RondoGpuConstants;

typedef struct {
    double line_share;  /* of the line rate, what payload reaches */
    double latency_us;  /* both NICs and their buses, without the switches */
    double flush_us;    /* more, for protocols whose arrival the proxy has to signal */
    double message_us;  /* of a proxy thread's time, at each end */
    double ll_scan_gbs; /* the sending proxy checks every LL flag at this rate */
    double socket_gbs;  /* a proxy copies to or from its sockets at this rate */
    double reported_latency_us;
} RondoNicConstants;

typedef struct {
    double issue_us;        /* a thread queues one call on one GPU */
    double thread_us;       /* more, for each other thread of the process that does so too */
    double group_us;        /* a thread opens and closes a group over several GPUs */
    double group_gpu_us;    /* and queues the call on each of them */
    double channel_us;      /* for each GPU and channel */
    double transfer_us;     /* for each GPU and send or receive */
    double pcie_share;      /* of PCIe's line rate, what a NIC's transfers reach */
    double pcie_peer_share; /* and what a GPU's own loads and stores reach */
    double pcie_latency_us;
    double root_duplex; /* both directions of a NIC behind the CPU, over its one-way rate */
    double socket_link_gbs;
} RondoHostConstants;

typedef struct {
    RondoGpuConstants gpu;
    RondoNicConstants nic;
    RondoHostConstants host;
} RondoConstants;

/* Returns: the names of all models, NULL-terminated. */
const char *const *rondo_gpu_names(void);
const RondoGpuModel *rondo_gpu_model(int index);
/* Returns: the most common model with compute capability @sm, or the nearest below. */
const RondoGpuModel *rondo_gpu_guess(int sm, gboolean has_many_nvlinks, gboolean has_c2c);

RondoConstants rondo_constants(const RondoGpuModel *gpu, RondoNicKind nic, RondoCpuVendor cpu);

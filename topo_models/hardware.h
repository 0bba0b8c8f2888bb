/* GPU models and the servers that they come in (data/gpus.ini). */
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
    RONDO_SOCKETS,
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
    int ideal;      /* has no costs but those of a calibration */
    int executor;   /* runs Rondo's own executor, not NCCL */

    /* Its usual server. */
    int gpus, gpus_per_switch, gpus_per_cpu, pcie, nics, nic_gbps;
    int interconnect, cpu, nic_kind;
} RondoGpuModel;

/* Returns: the names of all models, NULL-terminated. */
const char *const *rondo_gpu_names(void);
const RondoGpuModel *rondo_gpu_model(int index);
/* Returns: the most common model with compute capability @sm, or the nearest below. */
const RondoGpuModel *rondo_gpu_guess(int sm, gboolean has_many_nvlinks, gboolean has_c2c);

/* The port of an RDMA device that a rank uses for all its connections. */
#pragma once

#include "exec/config.h"
#include "exec/net/verbs_gid.h"

typedef struct {
    const RondoVerbs *verbs;
    struct ibv_context *context;
    struct ibv_pd *domain;
    struct ibv_comp_channel
        *channel; /* never blocks; one descriptor however many peers there are */
    struct ibv_device_attr limits;
    struct ibv_port_attr state;
    RondoVerbsAddress address;
    double timeout_s;
    char name[IBV_SYSFS_NAME_MAX + 8]; /* "mlx5_0:1" */
} RondoVerbsPort;

/* Returns: (transfer full): NULL, as unavailable, with what the machine has instead. */
RondoVerbsPort *rondo_verbs_port_open(const RondoConfig *config, GError **error);
void rondo_verbs_port_close(RondoVerbsPort *port);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoVerbsPort, rondo_verbs_port_close)

/* Fails as unavailable: @port cannot do @what, for the errno @code. Names a limit that may be why.
 */
gboolean rondo_verbs_port_lacks(const RondoVerbsPort *port, const char *what, int code,
                                GError **error);

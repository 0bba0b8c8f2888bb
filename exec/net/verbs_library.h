/* libibverbs, loaded on first use. Posting, polling and arming are not in the table: verbs.h has
 * them inline, and they call the device's provider directly. */
#pragma once

#include <glib.h>
#include <infiniband/verbs.h>

typedef struct {
    struct ibv_device **(*get_device_list)(int *count);
    void (*free_device_list)(struct ibv_device **list);
    struct ibv_context *(*open_device)(struct ibv_device *device);
    int (*close_device)(struct ibv_context *context);
    int (*query_device)(struct ibv_context *context, struct ibv_device_attr *limits);
    /* The exported function fills only the fields up to `flags`, so zero @state first. */
    int (*query_port)(struct ibv_context *context, uint8_t port, struct ibv_port_attr *state);
    int (*query_gid)(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid);
    struct ibv_pd *(*alloc_pd)(struct ibv_context *context);
    int (*dealloc_pd)(struct ibv_pd *domain);
    struct ibv_mr *(*reg_mr)(struct ibv_pd *domain, void *start, size_t bytes, int access);
    int (*dereg_mr)(struct ibv_mr *region);
    struct ibv_comp_channel *(*create_comp_channel)(struct ibv_context *context);
    int (*destroy_comp_channel)(struct ibv_comp_channel *channel);
    struct ibv_cq *(*create_cq)(struct ibv_context *context, int entries, void *owner,
                                struct ibv_comp_channel *channel, int vector);
    int (*destroy_cq)(struct ibv_cq *queue);
    int (*get_cq_event)(struct ibv_comp_channel *channel, struct ibv_cq **queue, void **owner);
    void (*ack_cq_events)(struct ibv_cq *queue, unsigned count);
    struct ibv_qp *(*create_qp)(struct ibv_pd *domain, struct ibv_qp_init_attr *wanted);
    int (*modify_qp)(struct ibv_qp *pair, struct ibv_qp_attr *values, int mask);
    int (*destroy_qp)(struct ibv_qp *pair);
    const char *(*wc_status_str)(enum ibv_wc_status status);
    int (*fork_init)(void);
} RondoVerbs;

/* From any thread. Returns: (transfer none): NULL, as unavailable, without the library. */
const RondoVerbs *rondo_verbs_load(GError **error);

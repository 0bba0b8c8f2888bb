/* A user's own schedule, from MSCCL XML. */
#pragma once

#include "schedule/schedule.h"

typedef struct {
    char *file, *name;
    RondoSchedule *schedule;
    RondoProto proto;
    int channels;
    gboolean in_place, out_of_place; /* what it claims to serve */
    gint64 least_bytes, most_bytes;  /* the sizes that MSCCL would use it for */
} RondoMsccl;

/* @text is cleaned. Returns: (transfer full) */
RondoMsccl *rondo_msccl_read(const char *file, const char *text, GError **error);
RondoMsccl *rondo_msccl_load(const char *path, GError **error);
void rondo_msccl_free(RondoMsccl *msccl);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoMsccl, rondo_msccl_free)

/* A count that the schedule's chunks do not divide is rounded up. Returns: (transfer full) */
RondoCutting *rondo_msccl_cut(const RondoMsccl *msccl, const RondoPlan *plan, const RondoCall *call,
                              RondoProto proto);

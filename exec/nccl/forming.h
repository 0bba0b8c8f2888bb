/* Brings the communicators that one group has asked for into being, all at once. */
#pragma once

#include "exec/nccl/handles.h"
#include "exec/nccl/join.h"

typedef struct {
    ncclComm_t handle;  /* from rondo_nccl_open(); NULL for a split that gives this rank no part */
    RondoNcclSeat seat; /* a split works it out */

    ncclComm_t parent_handle; /* NULL unless it is a split */
    int colour, key;
    RondoNcclComm *parent; /* which the thread drives during rondo_nccl_form() */
} RondoNcclForming;

/* After a failure, the caller aborts every handle. An abort of one of them, or a parent's failure,
 * ends the wait. */
gboolean rondo_nccl_form(RondoNcclForming *formings, int count, GError **error);

/* ---- split.c */

/* Gives a seat to each of @formings that is a split, by collectives on the parents. */
gboolean rondo_nccl_seat_splits(RondoNcclForming *formings, int count, GError **error);

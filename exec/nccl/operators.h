/* Data types, and operators: the built-in ones and the pre-multiplied sums of a communicator. */
#pragma once

#include "exec/nccl/handles.h"

static inline gboolean rondo_nccl_check_type(ncclDataType_t type, GError **error)
{
    return (unsigned)type < ncclNumTypes ||
           rondo_nccl_bad_argument(error, "%d is not a data type", (int)type);
}

/* Copies all that @op means into @call, whose type is set, so the program may then destroy @op. */
gboolean rondo_nccl_set_operator(RondoNcclComm *comm, ncclRedOp_t op, RondoNcclCall *call,
                                 GError **error);

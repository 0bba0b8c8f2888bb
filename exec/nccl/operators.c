#include "exec/nccl/operators.h"

#include <string.h>

G_STATIC_ASSERT((int)ncclAvg == (int)RONDO_AVG && (int)ncclFloat8e5m2 == (int)RONDO_F8E5M2);

typedef struct {
    RondoType type;
    RondoScalar factor;
    const void *factor_at; /* instead, for ncclScalarDevice */
} Operator;

/* No two operators of a process share a number, so one of another communicator is noticed. */
static ncclRedOp_t next_number(void)
{
    static atomic_uint made;
    return (ncclRedOp_t)(ncclNumOps + made++ % (ncclMaxRedOp - ncclNumOps));
}

static gboolean refuse_unknown(ncclRedOp_t op, GError **error)
{
    return rondo_nccl_bad_argument(
        error, "operator %d was not created for this communicator, or was destroyed", (int)op);
}

gboolean rondo_nccl_set_operator(RondoNcclComm *comm, ncclRedOp_t op, RondoNcclCall *call,
                                 GError **error)
{
    if ((unsigned)op < ncclNumOps) {
        call->work.call.op = (RondoOp)op;
        return TRUE;
    }
    pthread_mutex_lock(&comm->lock);
    const Operator *found = g_hash_table_lookup(comm->operators, GUINT_TO_POINTER(op));
    Operator copy = found != NULL ? *found : (Operator){ 0 };
    pthread_mutex_unlock(&comm->lock);
    if (found == NULL)
        return refuse_unknown(op, error);
    if (copy.type != call->work.call.type)
        return rondo_nccl_bad_argument(error, "the operator was created for %s, not %s",
                                       rondo_type_names[copy.type],
                                       rondo_type_names[call->work.call.type]);
    call->work.call.op = RONDO_MULSUM;
    call->work.factor = copy.factor;
    call->factor_at = copy.factor_at;
    return TRUE;
}

static ncclRedOp_t add(RondoNcclComm *comm, const void *scalar, RondoType type, gboolean read_now)
{
    Operator *made = g_new0(Operator, 1);
    made->type = type;
    if (read_now)
        memcpy(&made->factor, scalar, rondo_type_bytes(type));
    else
        made->factor_at = scalar;
    ncclRedOp_t op = next_number();
    pthread_mutex_lock(&comm->lock);
    g_hash_table_insert(comm->operators, GUINT_TO_POINTER(op), made);
    pthread_mutex_unlock(&comm->lock);
    return op;
}

ncclResult_t pncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t type,
                                       ncclScalarResidence_t residence, ncclComm_t comm)
{
    GError *error = NULL;
    RondoNcclComm *held = rondo_nccl_hold(comm, RONDO_NCCL_ASK, &error);
    if (held != NULL) {
        if ((unsigned)residence > ncclScalarHostImmediate)
            (void)rondo_nccl_bad_argument(&error, "%d is not a residence", (int)residence);
        else if (rondo_nccl_require(op, "the pointer for the operator", &error) &&
                 rondo_nccl_require(scalar, "the pointer to the scalar", &error) &&
                 rondo_nccl_check_type(type, &error))
            *op = add(held, scalar, (RondoType)type, residence == ncclScalarHostImmediate);
        rondo_nccl_release(held, RONDO_NCCL_ASK);
    }
    return rondo_nccl_report("ncclRedOpCreatePreMulSum", error);
}
RONDO_NCCL_ALIAS(ncclRedOpCreatePreMulSum);

ncclResult_t pncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm)
{
    GError *error = NULL;
    RondoNcclComm *held = rondo_nccl_hold(comm, RONDO_NCCL_ASK, &error);
    if (held != NULL) {
        pthread_mutex_lock(&held->lock);
        if (!g_hash_table_remove(held->operators, GUINT_TO_POINTER(op)))
            refuse_unknown(op, &error);
        pthread_mutex_unlock(&held->lock);
        rondo_nccl_release(held, RONDO_NCCL_ASK);
    }
    return rondo_nccl_report("ncclRedOpDestroy", error);
}
RONDO_NCCL_ALIAS(ncclRedOpDestroy);

/* A split takes two allgathers on the parent. The first tells every rank its part and its place
 * there. The first rank of each part then makes an id, which the second hands round. */
#include "exec/nccl/forming.h"

typedef struct {
    gint32 colour, key;
} Wish;

typedef struct {
    gint32 has_id;
    RondoJobId id;
} Invitation;

/* The arrays have an entry for each rank of the parent. */
typedef struct {
    RondoNcclForming *forming;
    Wish *wishes;
    Invitation *invitations;
    int leader; /* in the parent, of this rank's part; -1 without one */
} Split;

static void split_clear(void *data)
{
    Split *split = data;
    g_free(split->wishes);
    g_free(split->invitations);
}

static Split split_of(RondoNcclForming *forming)
{
    const RondoNcclComm *parent = forming->parent;
    Split split = { forming, g_new0(Wish, parent->ranks), g_new0(Invitation, parent->ranks), -1 };
    split.wishes[parent->rank] = (Wish){ forming->colour, forming->key };
    return split;
}

static gboolean post_allgather(const RondoNcclComm *parent, void *entries, gsize entry_bytes,
                               GError **error)
{
    RondoWork work = {
        .call = { RONDO_ALLGATHER, RONDO_UINT8, .grouped = 1, .count = (gint64)entry_bytes },
        .method = RONDO_METHOD_AUTO,
        .input = (char *)entries + parent->rank * entry_bytes,
        .output = entries,
    };
    return rondo_comm_post(parent->core, &work, error);
}

static gboolean post_wishes(const Split *split, GError **error)
{
    return post_allgather(split->forming->parent, split->wishes, sizeof(Wish), error);
}

static gboolean post_invitations(const Split *split, GError **error)
{
    return post_allgather(split->forming->parent, split->invitations, sizeof(Invitation), error);
}

static gboolean exchange(const GArray *splits, gboolean (*post)(const Split *, GError **),
                         GError **error)
{
    g_autoptr(GPtrArray) cores = g_ptr_array_new();
    for (guint i = 0; i < splits->len; i++) {
        const Split *split = &g_array_index(splits, Split, i);
        RondoComm *core = split->forming->parent->core;
        if (!g_ptr_array_find(cores, core, NULL))
            g_ptr_array_add(cores, core);
        if (!post(split, error)) {
            for (guint c = 0; c < cores->len; c++)
                rondo_comm_drop(cores->pdata[c]);
            return FALSE;
        }
    }
    return rondo_comms_finish((RondoComm **)cores->pdata, (int)cores->len, error);
}

static gboolean precedes(const Wish *wishes, int a, int b)
{
    return wishes[a].key != wishes[b].key ? wishes[a].key < wishes[b].key : a < b;
}

static void find_place(Split *split)
{
    RondoNcclForming *forming = split->forming;
    const RondoNcclComm *parent = forming->parent;
    if (forming->colour == NCCL_SPLIT_NOCOLOR)
        return;
    split->leader = parent->rank;
    for (int rank = 0; rank < parent->ranks; rank++) {
        if (split->wishes[rank].colour != forming->colour)
            continue;
        forming->seat.ranks++;
        forming->seat.rank += precedes(split->wishes, rank, parent->rank);
        if (precedes(split->wishes, rank, split->leader))
            split->leader = rank;
    }
}

static void invite(Split *split, GError **error)
{
    const RondoNcclComm *parent = split->forming->parent;
    Invitation *own = &split->invitations[parent->rank];
    if (split->leader == parent->rank)
        own->has_id = rondo_job_id_new(rondo_comm_config(parent->core), &own->id, error);
}

static gboolean accept_invitation(const Split *split, GError **error)
{
    if (split->leader < 0)
        return TRUE;
    split->forming->seat.id = split->invitations[split->leader].id;
    return split->invitations[split->leader].has_id ||
           rondo_fail(error, RONDO_ERROR_FAILED, "rank %d could not start its part of the split",
                      split->leader);
}

gboolean rondo_nccl_seat_splits(RondoNcclForming *formings, int count, GError **error)
{
    g_autoptr(GArray) splits = g_array_new(FALSE, FALSE, sizeof(Split));
    g_array_set_clear_func(splits, split_clear);
    for (int i = 0; i < count; i++) {
        if (formings[i].parent != NULL) {
            Split split = split_of(&formings[i]);
            g_array_append_val(splits, split);
        }
    }
    if (splits->len == 0)
        return TRUE;
    if (!exchange(splits, post_wishes, error))
        return FALSE;

    /* A leader that cannot make an id goes on, so that its part is told instead of left waiting. */
    g_autoptr(GError) no_id = NULL;
    for (guint i = 0; i < splits->len; i++) {
        find_place(&g_array_index(splits, Split, i));
        if (no_id == NULL)
            invite(&g_array_index(splits, Split, i), &no_id);
    }
    if (!exchange(splits, post_invitations, error))
        return FALSE;
    if (no_id != NULL) {
        g_propagate_error(error, g_steal_pointer(&no_id));
        return FALSE;
    }
    for (guint i = 0; i < splits->len; i++)
        if (!accept_invitation(&g_array_index(splits, Split, i), error))
            return FALSE;
    return TRUE;
}

#include "exec/host/staging.h"

#include <stdlib.h>

#include "schedule/check.h"

typedef struct {
    gsize block, padded;   /* bytes of one rank's count, and of that in whole chunks */
    gsize inputs, outputs; /* blocks */
} Shape;

static gsize part_bytes(const RondoPart *part)
{
    return (gsize)(part->cutting->cut.part_count * part->cutting->cut.element_bytes);
}

static Shape plain_shape(const RondoCall *call, int ranks)
{
    gsize block = (gsize)(call->count * rondo_type_bytes(call->type));
    return (Shape){ block, block, (gsize)rondo_input_parts(call->collective, ranks),
                    (gsize)rondo_output_parts(call->collective, ranks) };
}

static Shape shape_of(const RondoPart *part, int ranks)
{
    Shape shape = plain_shape(&part->call, ranks);
    if (part->user != NULL)
        shape.padded = part_bytes(part) * (gsize)part->user->schedule->chunks_per_part;
    return shape;
}

/* Where the input and the output start in the larger of the two, in place. */
static gsize own_block(gsize blocks, gsize others, int rank, gsize bytes)
{
    return blocks < others ? (gsize)rank * bytes : 0;
}

static gboolean is_in_place(const Shape *shape, int rank, const void *input, const void *output)
{
    return GPOINTER_TO_SIZE(input) - own_block(shape->inputs, shape->outputs, rank, shape->block) ==
           GPOINTER_TO_SIZE(output) - own_block(shape->outputs, shape->inputs, rank, shape->block);
}

gboolean rondo_buffers_clash(const RondoCall *call, int rank, int ranks, const void *input,
                             const void *output)
{
    const Shape shape = plain_shape(call, ranks);
    return GPOINTER_TO_SIZE(input) < GPOINTER_TO_SIZE(output) + shape.outputs * shape.block &&
           GPOINTER_TO_SIZE(output) < GPOINTER_TO_SIZE(input) + shape.inputs * shape.block &&
           rondo_call_reads(call, rank) && rondo_call_writes(call, rank) &&
           !is_in_place(&shape, rank, input, output);
}

/* A user's schedule may hold sums in its input, so it cannot scale as it reads; and it may use
 * buffers that a rank need not bring. */
static gboolean suits_user(const RondoTask *task, const Shape *shape, int rank)
{
    const RondoPart *part = task->part;
    if (shape->padded != shape->block || part->scaler != NULL ||
        !rondo_call_reads(&part->call, rank) || !rondo_call_writes(&part->call, rank))
        return FALSE;
    return is_in_place(shape, rank, task->input, task->output) ? part->user->in_place
                                                               : part->user->out_of_place;
}

static gboolean stage_for_user(RondoStaging *staging, RondoTask *task, int rank, int ranks,
                               GError **error)
{
    const RondoPart *part = task->part;
    Shape shape = shape_of(part, ranks);
    if (suits_user(task, &shape, rank))
        return TRUE;
    gsize blocks =
        part->user->in_place ? MAX(shape.inputs, shape.outputs) : shape.inputs + shape.outputs;
    if (!rondo_space_reserve(&staging->copies, blocks * shape.padded, error))
        return FALSE;
    char *input = staging->copies.bytes;
    task->buffers[RONDO_OUTPUT] = input + shape.inputs * shape.padded;
    if (part->user->in_place) {
        task->buffers[RONDO_OUTPUT] =
            input + own_block(shape.outputs, shape.inputs, rank, shape.padded);
        input += own_block(shape.inputs, shape.outputs, rank, shape.padded);
    }
    task->buffers[RONDO_INPUT] = input;
    task->scaler = NULL;
    for (gsize i = 0; i < shape.inputs && rondo_call_reads(&part->call, rank); i++) {
        char *block = input + i * shape.padded;
        if (part->scaler != NULL)
            part->scaler(block, task->input + i * shape.block, task->factor,
                         (gsize)part->call.count);
        else
            memcpy(block, task->input + i * shape.block, shape.block);
        memset(block + shape.block, 0, shape.padded - shape.block);
    }
    return TRUE;
}

gboolean rondo_staging_begin(RondoStaging *staging, RondoTask *task, int rank, int ranks,
                             GError **error)
{
    const RondoPart *part = task->part;
    if (part->scratch_parts > 0 &&
        !rondo_space_reserve(&staging->scratch, (gsize)part->scratch_parts * part_bytes(part),
                             error))
        return FALSE;
    task->buffers[RONDO_SCRATCH] = staging->scratch.bytes;
    task->scaler = part->scaler;
    if (part->scaler != NULL && part->call.op == RONDO_AVG)
        task->factor = rondo_scalar_inverse(part->call.type, ranks);
    if (part->call.count == 0)
        return TRUE;
    if (part->user != NULL)
        return stage_for_user(staging, task, rank, ranks, error);
    if (task->input != task->output || rondo_collective_has_in_place(part->call.collective))
        return TRUE;
    gsize bytes = (gsize)rondo_call_bytes(&part->call, ranks);
    if (!rondo_space_reserve(&staging->copies, bytes, error))
        return FALSE;
    task->buffers[RONDO_INPUT] = memcpy(staging->copies.bytes, task->input, bytes);
    return TRUE;
}

void rondo_staging_end(const RondoTask *task, int rank, int ranks)
{
    const RondoPart *part = task->part;
    gboolean divides = part->call.op == RONDO_AVG && part->reducer != NULL && part->scaler == NULL;
    gboolean copied = task->buffers[RONDO_OUTPUT] != task->output;
    if ((!divides && !copied) || !rondo_call_writes(&part->call, rank) || part->call.count == 0)
        return;
    Shape shape = shape_of(part, ranks);
    for (gsize i = 0; i < shape.outputs && copied; i++)
        memcpy(task->output + i * shape.block, task->buffers[RONDO_OUTPUT] + i * shape.padded,
               shape.block);
    if (divides)
        rondo_divide(part->call.type, task->output, ranks, (gsize)part->call.count);
}

void rondo_staging_clear(RondoStaging *staging)
{
    free(staging->scratch.bytes);
    free(staging->copies.bytes);
}

/* One rank's part in one shape of call: its lanes, the cut, and the pipe behind every peer that
 * they name. Parts are kept, so that a repeated call plans nothing. */
#pragma once

#include "exec/host/pipe.h"
#include "exec/host/reduce.h"
#include "planner/planner.h"

typedef struct {
    RondoLane lane;
    gsize first_row;
} RondoOwnLane;

typedef struct {
    RondoCall call;
    const RondoMsccl *user;
    RondoSignature signature;
    RondoCutting *cutting;
    RondoCode code;
    int scratch_parts;

    GArray *lanes;     /* of RondoOwnLane: the rank's own, then those of switches that it plays */
    GPtrArray *rows;   /* of RondoPipe: for each move, the incoming and then the outgoing */
    gsize *step_row;   /* by step: where its rows start among its lane's */
    GPtrArray *pipes;  /* each once */
    int fan;           /* the most pipes of one move */
    gsize slice_bytes; /* the most payload of one slice */
    gboolean connected;

    RondoReducer reducer; /* NULL where nothing is reduced */
    RondoScaler scaler;   /* NULL where inputs are taken as they are */
} RondoPart;

static inline RondoPipe *const *rondo_part_row(const RondoPart *part, const RondoOwnLane *lane,
                                               const RondoStep *step, int repeat)
{
    gsize row = lane->first_row + part->step_row[step - part->code.steps];
    if (!rondo_step_is_steady(step))
        row += (gsize)repeat * (gsize)(step->recv.count + step->send.count);
    return (RondoPipe *const *)part->rows->pdata + row;
}

typedef struct RondoParts RondoParts;

/* Borrows both. Returns: (transfer full) */
RondoParts *rondo_parts_new(const RondoLinks *links, const RondoPlan *plan);
void rondo_parts_free(RondoParts *parts);
/* Forgets all parts if there are many. None may be in use. */
void rondo_parts_trim(RondoParts *parts);

/* Both return (transfer none). */
RondoPart *rondo_parts_collective(RondoParts *parts, const RondoCall *call,
                                  const RondoMethod *method, GError **error);
RondoPart *rondo_parts_transfer(RondoParts *parts, int peer, gboolean sends, gint64 bytes);

/* What the two halves of the checker share: check.c orders the lanes, check_data.c holds the data.
 */
#pragma once

#include "schedule/connections.h"
#include "schedule/memory.h"

/* A vector clock: by RondoCheckLane.slot, how many of each lane's slices are known to be over. */
typedef guint32 RondoClock;

typedef struct {
    RondoCursor at;
    gboolean done;
    RondoAccess now;
    int circle; /* lanes of different circles never hear of each other */
    int slot;   /* in its circle's clocks; -1 if no other lane shares its memory */
    int width;  /* of those clocks */
    RondoClock *clock;
    GPtrArray *history; /* if another lane waits for it: its clock after each move */
} RondoCheckLane;

typedef struct {
    const RondoSchedule *schedule;
    const RondoCutting *cutting;
    gboolean in_place;
    RondoCheckLane *lanes;
    GPtrArray *memories; /* by call, rank and buffer */
} RondoChecker;

/* Returns: (transfer full): such as "rank 2, channel 0, step 1 (recvReduceSend of chunk 0)". */
char *rondo_checker_where(const RondoChecker *checker, const RondoAccess *access);

void rondo_checker_lay_memory(RondoChecker *checker);
/* Sets @writer to a step that wrote there, if any has.
 * Returns: (transfer full): the runs of the lane's current slice of @operand, or NULL. */
GArray *rondo_checker_read(RondoChecker *checker, const RondoCheckLane *lane,
                           const RondoOperand *operand, RondoAccess *writer, GError **error);
gboolean rondo_checker_write(RondoChecker *checker, const RondoCheckLane *lane, const GArray *runs,
                             GError **error);
gboolean rondo_checker_verify(RondoChecker *checker, GError **error);

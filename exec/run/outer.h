/* An outer launcher, mpirun or srun, as PMIx shows it. The library is loaded only here.
 *
 * There is no fence, which would wait for a rank that never comes without saying which. Rank 0
 * publishes the job's id, each other rank asks for it, and the job's own meeting names the absent.
 */
#pragma once

#include "exec/comm.h"

typedef struct {
    int rank, ranks;
    int local_ranks; /* on this machine */
    int hosts;
    struct RondoPmix *pmix;
} RondoOuter;

/* Whether this process is one of a launcher's, be it with PMIx or not. A Slurm step of one task,
 * such as an interactive shell, does not count if the user @has_ranks of their own to start. */
gboolean rondo_outer_is_present(gboolean has_ranks);
/* Returns: this process's rank as the launcher's variables give it, or NULL. */
const char *rondo_outer_rank_text(void);

/* Fails as unavailable without a PMIx that works. Returns: (transfer full) */
RondoOuter *rondo_outer_open(double timeout_s, GError **error);
void rondo_outer_close(RondoOuter *outer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoOuter, rondo_outer_close)

gboolean rondo_outer_publish(RondoOuter *outer, const RondoJobId *id, GError **error);
/* Waits for rank 0, up to the timeout. */
gboolean rondo_outer_fetch(RondoOuter *outer, RondoJobId *id, GError **error);

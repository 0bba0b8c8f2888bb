#include "base/error.h"
#include "exec/net/fifo.h"

static void *open_without_headers(const RondoConfig *config G_GNUC_UNUSED, GError **error)
{
    (void)rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                     "this build has no verbs transport; install libibverbs-dev and build again, "
                     "or use the tcp transport");
    return NULL;
}

const RondoTransport rondo_verbs_transport = { .end_bytes = sizeof(RondoFifo),
                                               .open = open_without_headers };

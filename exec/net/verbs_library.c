#include "base/error.h"

#ifdef RONDO_HAS_VERBS
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "exec/net/verbs_library.h"

/* Most names also exist in version 1.0, where they take other structures. */
#define SYMBOL(name, version)                                                                      \
    {                                                                                              \
        "ibv_" #name, "IBVERBS_" version, offsetof(RondoVerbs, name)                               \
    }

static const struct {
    const char *name, *version;
    gsize offset;
} symbols[] = {
    SYMBOL(get_device_list, "1.1"),
    SYMBOL(free_device_list, "1.1"),
    SYMBOL(open_device, "1.1"),
    SYMBOL(close_device, "1.1"),
    SYMBOL(query_device, "1.1"),
    SYMBOL(query_port, "1.1"),
    SYMBOL(query_gid, "1.1"),
    SYMBOL(alloc_pd, "1.1"),
    SYMBOL(dealloc_pd, "1.1"),
    SYMBOL(reg_mr, "1.1"),
    SYMBOL(dereg_mr, "1.1"),
    SYMBOL(create_comp_channel, "1.0"),
    SYMBOL(destroy_comp_channel, "1.0"),
    SYMBOL(create_cq, "1.1"),
    SYMBOL(destroy_cq, "1.1"),
    SYMBOL(get_cq_event, "1.1"),
    SYMBOL(ack_cq_events, "1.1"),
    SYMBOL(create_qp, "1.1"),
    SYMBOL(modify_qp, "1.1"),
    SYMBOL(destroy_qp, "1.1"),
    SYMBOL(wc_status_str, "1.1"),
    SYMBOL(fork_init, "1.1"),
};
G_STATIC_ASSERT(G_N_ELEMENTS(symbols) * sizeof(void *) == sizeof(RondoVerbs));

static RondoVerbs verbs;
static char failure[256];

/* It is never unloaded, as its providers stay registered with it. */
static void load(void)
{
    void *library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);
    gboolean whole = library != NULL;
    for (gsize i = 0; whole && i < G_N_ELEMENTS(symbols); i++) {
        void *function = dlvsym(library, symbols[i].name, symbols[i].version);
        memcpy((char *)&verbs + symbols[i].offset, &function, sizeof function);
        whole = function != NULL;
    }
    if (!whole) {
        const char *why = dlerror();
        g_strlcpy(failure, why != NULL ? why : "a function is missing", sizeof failure);
        return;
    }
    /* On older kernels, a fork would part the parent from the pages that the adapter uses. This
     * fails if another library has registered memory already, so our slots guard themselves too. */
    (void)verbs.fork_init();
}

const RondoVerbs *rondo_verbs_load(GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (failure[0] == '\0')
        return &verbs;
    (void)rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                     "cannot load libibverbs (%s); install libibverbs1 and ibverbs-providers, or "
                     "use the tcp transport",
                     failure);
    return NULL;
}
#endif

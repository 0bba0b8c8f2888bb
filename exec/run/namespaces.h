/* The network namespaces that stand in for a job's hosts. */
#pragma once

#include <glib.h>

typedef struct RondoNamespaces RondoNamespaces;

/* @names are under /run/netns, or paths; NULL for none. Returns: (transfer full) */
RondoNamespaces *rondo_namespaces_open(char *const *names, GError **error);
void rondo_namespaces_free(RondoNamespaces *namespaces);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoNamespaces, rondo_namespaces_free)

/* Moves the calling thread into @rank's namespace, if there are any. */
gboolean rondo_namespaces_enter(const RondoNamespaces *namespaces, int rank, int ranks,
                                GError **error);

#include "exec/run/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

typedef struct {
    const char *name;
    int fd;
} Namespace;

struct RondoNamespaces {
    GArray *all;
};

static gboolean add(RondoNamespaces *namespaces, const char *name, GError **error)
{
    g_autofree char *path =
        strchr(name, '/') != NULL ? g_strdup(name) : g_build_filename("/run/netns", name, NULL);
    Namespace added = { name, open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) };
    if (added.fd < 0 && errno == ENOENT)
        return rondo_refuse(error, "--netns",
                            "there is no namespace %.200s; `ip netns add` makes one", path);
    if (added.fd < 0)
        return rondo_fail(error, RONDO_ERROR_UNAVAILABLE, "--netns: %.200s cannot be opened: %s",
                          path, g_strerror(errno));
    struct stat status;
    if (fstat(added.fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        ioctl(added.fd, NS_GET_NSTYPE) != CLONE_NEWNET) {
        close(added.fd);
        return rondo_refuse(error, "--netns", "%.200s is not a network namespace", path);
    }
    g_array_append_val(namespaces->all, added);
    return TRUE;
}

RondoNamespaces *rondo_namespaces_open(char *const *names, GError **error)
{
    g_autoptr(RondoNamespaces) namespaces = g_new(RondoNamespaces, 1);
    namespaces->all = g_array_new(FALSE, FALSE, sizeof(Namespace));
    for (; names != NULL && *names != NULL; names++)
        if (!add(namespaces, *names, error))
            return NULL;
    return g_steal_pointer(&namespaces);
}

void rondo_namespaces_free(RondoNamespaces *namespaces)
{
    for (guint i = 0; i < namespaces->all->len; i++)
        close(g_array_index(namespaces->all, Namespace, i).fd);
    g_array_unref(namespaces->all);
    g_free(namespaces);
}

gboolean rondo_namespaces_enter(const RondoNamespaces *namespaces, int rank, int ranks,
                                GError **error)
{
    int count = (int)namespaces->all->len;
    if (count == 0)
        return TRUE;
    const Namespace *own = &g_array_index(namespaces->all, Namespace, rank / (ranks / count));
    if (setns(own->fd, CLONE_NEWNET) != 0)
        return rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                          "namespace %.200s cannot be entered: %s; that takes root, or a user "
                          "namespace (unshare -rnm)",
                          own->name, g_strerror(errno));
    return TRUE;
}

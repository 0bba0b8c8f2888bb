#include "base/error.h"

#include <sys/resource.h>
#include <unistd.h>

GQuark rondo_error_quark(void)
{
    return g_quark_from_static_string("rondo-error");
}

void rondo_set_error_at(GError **error, RondoErrorCode code, const char *where, const char *format,
                        ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    g_set_error(error, RONDO_ERROR, (int)code, "%s%s%s", where ? where : "", where ? ": " : "",
                cause);
}

gboolean rondo_require_memory(double bytes, const char *what, GError **error)
{
    double have = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        have = MIN(have, (double)limit.rlim_cur);
    if (bytes <= have / 2)
        return TRUE;
    return rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                      "%s needs about %.0f MiB, over half of the %.0f MiB of memory here; "
                      "use fewer ranks or channels",
                      what, bytes / (1 << 20), have / (1 << 20));
}

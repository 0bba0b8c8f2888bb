#include "base/error.h"

#ifdef RONDO_HAS_VERBS
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include "base/units.h"
#include "exec/net/verbs_port.h"

/* What a search for a port has passed over. */
typedef struct {
    GString *seen; /* "mlx5_0:1 (down), mlx5_1:1 (active)" */
    gboolean has_device, has_port, has_other;
} Search;

static void G_GNUC_PRINTF(2, 3) note(Search *search, const char *format, ...)
{
    if (search->seen->len > 0)
        g_string_append(search->seen, ", ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(search->seen, format, arguments);
    va_end(arguments);
}

static const char *state_name(enum ibv_port_state state)
{
    switch (state) {
    case IBV_PORT_ACTIVE:
        return "active";
    case IBV_PORT_INIT:
    case IBV_PORT_ARMED:
        return "waiting for a subnet manager";
    default:
        return "down";
    }
}

/* Returns: the number of the open device's first port that will do, or 0. */
static int search_ports(RondoVerbsPort *port, gboolean is_wanted, int wanted_number, Search *search)
{
    for (int number = 1; number <= port->limits.phys_port_cnt; number++) {
        memset(&port->state, 0, sizeof port->state);
        gboolean is_active = port->verbs->query_port(port->context, number, &port->state) == 0 &&
                             port->state.state == IBV_PORT_ACTIVE;
        gboolean matches = is_wanted && (wanted_number == 0 || wanted_number == number);
        if (matches && is_active)
            return number;
        search->has_port |= matches;
        search->has_other |= is_active;
        note(search, "%s:%d (%s)", port->context->device->name, number,
             state_name(port->state.state));
    }
    return 0;
}

/* Returns: as search_ports(). The device stays open unless that is 0. */
static int search_device(RondoVerbsPort *port, struct ibv_device *device, const RondoConfig *config,
                         Search *search)
{
    gboolean is_wanted = config->device[0] == '\0' || strcmp(config->device, device->name) == 0;
    search->has_device |= is_wanted;
    /* iWARP connects only through the RDMA connection manager, and EFA has no reliable pairs. */
    if (device->transport_type != IBV_TRANSPORT_IB) {
        note(search, "%s (neither InfiniBand nor RoCE)", device->name);
        return 0;
    }
    port->context = port->verbs->open_device(device);
    int code = port->context != NULL ? port->verbs->query_device(port->context, &port->limits)
                                     : MAX(errno, 1);
    int number = code == 0 ? search_ports(port, is_wanted, config->port, search) : 0;
    if (code != 0)
        note(search, "%s (cannot be opened: %s)", device->name, g_strerror(code));
    if (number == 0 && port->context != NULL)
        port->verbs->close_device(g_steal_pointer(&port->context));
    return number;
}

static char *describe_miss(const RondoConfig *config, const Search *search)
{
    gboolean is_named = config->device[0] != '\0';
    if (!search->has_device)
        return g_strdup_printf("there is no RDMA device \"%s\"", config->device);
    if (config->port == 0)
        return is_named ? g_strdup_printf("%s has no active port", config->device)
                        : g_strdup("no RDMA device has an active port");
    if (!is_named)
        return g_strdup_printf("no RDMA device has an active port %d", config->port);
    return g_strdup_printf(search->has_port ? "%s:%d is not active" : "%s has no usable port %d",
                           config->device, config->port);
}

static void report_miss(const RondoConfig *config, const Search *search, GError **error)
{
    g_autofree char *miss = describe_miss(config, search);
    (void)rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                     "%s; this machine has %s. %s, or use the tcp transport", miss,
                     search->seen->str,
                     search->has_other ? "Name an active port in NCCL_IB_HCA"
                                       : "Bring an InfiniBand or RoCE port up");
}

/* Returns: the number of the port, with its device open, or 0. */
static int find_port(RondoVerbsPort *port, const RondoConfig *config, GError **error)
{
    int count = 0;
    errno = 0;
    struct ibv_device **devices = port->verbs->get_device_list(&count);
    /* ENOSYS is how a kernel without RDMA answers. */
    if (devices == NULL && errno != ENOSYS && errno != 0) {
        (void)rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                         "cannot list the RDMA devices (%s); see what ibv_devices says, or use the "
                         "tcp transport",
                         g_strerror(errno));
        return 0;
    }

    g_autoptr(GString) seen = g_string_new(NULL);
    Search search = { .seen = seen };
    int number = 0;
    for (int i = 0; devices != NULL && i < count && number == 0; i++)
        number = search_device(port, devices[i], config, &search);
    if (devices != NULL)
        port->verbs->free_device_list(devices);

    if (number == 0 && seen->len == 0)
        (void)rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                         "this machine has no RDMA device; use the tcp transport, or if it has an "
                         "adapter, load its driver and install ibverbs-providers");
    else if (number == 0)
        report_miss(config, &search, error);
    return number;
}

static gboolean equip(RondoVerbsPort *port, GError **error)
{
    port->domain = port->verbs->alloc_pd(port->context);
    if (port->domain == NULL)
        return rondo_verbs_port_lacks(port, "make a protection domain", errno, error);
    port->channel = port->verbs->create_comp_channel(port->context);
    if (port->channel == NULL || fcntl(port->channel->fd, F_SETFL, O_NONBLOCK) != 0)
        return rondo_verbs_port_lacks(port, "make a completion channel", errno, error);
    return TRUE;
}

RondoVerbsPort *rondo_verbs_port_open(const RondoConfig *config, GError **error)
{
    g_autoptr(RondoVerbsPort) port = g_new0(RondoVerbsPort, 1);
    port->timeout_s = config->timeout_s;
    port->verbs = rondo_verbs_load(error);
    int number = port->verbs != NULL ? find_port(port, config, error) : 0;
    if (number == 0)
        return NULL;

    g_snprintf(port->name, sizeof port->name, "%s:%d", port->context->device->name, number);
    if (!rondo_verbs_address(port->verbs, port->context, number, &port->state, config->gid,
                             &port->address, error) ||
        !equip(port, error))
        return NULL;
    return g_steal_pointer(&port);
}

void rondo_verbs_port_close(RondoVerbsPort *port)
{
    if (port->channel != NULL)
        port->verbs->destroy_comp_channel(port->channel);
    if (port->domain != NULL)
        port->verbs->dealloc_pd(port->domain);
    if (port->context != NULL)
        port->verbs->close_device(port->context);
    g_free(port);
}

gboolean rondo_verbs_port_lacks(const RondoVerbsPort *port, const char *what, int code,
                                GError **error)
{
    /* An adapter's queues are locked in memory too, and a limit of 0 gives EPERM. */
    struct rlimit limit;
    if ((code == ENOMEM || code == EPERM) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
        limit.rlim_cur != RLIM_INFINITY)
        return rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                          "%s cannot %s (%s), and this process may lock only %s of memory; raise "
                          "the memlock limit (ulimit -l), lower NCCL_BUFFSIZE, or use the tcp "
                          "transport",
                          port->name, what, g_strerror(code),
                          rondo_format_size((gint64)limit.rlim_cur).text);
    return rondo_fail(error, RONDO_ERROR_UNAVAILABLE, "%s cannot %s (%s); %s", port->name, what,
                      g_strerror(code),
                      code == EMFILE ? "raise the limit on file descriptors (ulimit -n)"
                                     : "use fewer ranks or channels, or the tcp transport");
}
#endif

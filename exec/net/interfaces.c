#include "exec/net/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

static const guint8 v4_prefix[12] = { [10] = 0xff, 0xff };

gboolean rondo_ip_is_v4(const guint8 *ip)
{
    return memcmp(ip, v4_prefix, sizeof v4_prefix) == 0;
}

/* Returns: FALSE for what is no IP address, or means nothing without its link. */
static gboolean read_ip(const struct sockaddr *address, guint8 *ip)
{
    if (address != NULL && address->sa_family == AF_INET) {
        memcpy(ip, v4_prefix, sizeof v4_prefix);
        memcpy(ip + 12, &((const struct sockaddr_in *)(const void *)address)->sin_addr, 4);
        return TRUE;
    }
    if (address == NULL || address->sa_family != AF_INET6)
        return FALSE;
    memcpy(ip, &((const struct sockaddr_in6 *)(const void *)address)->sin6_addr, 16);
    return ip[0] != 0xfe || (ip[1] & 0xc0) != 0x80;
}

gboolean rondo_interface_matches(const char *filter, const char *name)
{
    if (filter[0] == '\0')
        return strcmp(name, "lo") != 0 && rondo_interface_matches("^docker,virbr", name);
    gboolean excludes = filter[0] == '^';
    gboolean exact = filter[excludes] == '=';
    g_auto(GStrv) words = rondo_text_words(filter + excludes + exact, ", ");
    for (char **word = words; *word != NULL; word++)
        if (exact ? strcmp(name, *word) == 0 : g_str_has_prefix(name, *word))
            return !excludes;
    return excludes;
}

gboolean rondo_interfaces_list(const char *filter, RondoAddress *address, GError **error)
{
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) != 0)
        return rondo_fail_system(error, "cannot list the network interfaces");
    address->ip_count = 0;
    for (int v4 = 1; v4 >= 0; v4--) {
        for (const struct ifaddrs *at = all; at != NULL; at = at->ifa_next) {
            guint8 ip[16];
            if (address->ip_count < RONDO_MAX_IPS && (at->ifa_flags & IFF_UP) != 0 &&
                read_ip(at->ifa_addr, ip) && rondo_ip_is_v4(ip) == v4 &&
                rondo_interface_matches(filter, at->ifa_name))
                memcpy(address->ips[address->ip_count++], ip, sizeof ip);
        }
    }
    freeifaddrs(all);
    if (address->ip_count > 0)
        return TRUE;
    if (filter[0] != '\0')
        return rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                          "NCCL_SOCKET_IFNAME=%s matches no interface that is up with an address",
                          filter);
    return rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                      "the job spans hosts, but this one has no interface that is up with an "
                      "address, besides loopback");
}

typedef enum { NEIGHBOUR, ROUTED, OURS } Nearness;

static Nearness nearness_of(const struct ifaddrs *all, const guint8 *theirs)
{
    Nearness nearness = ROUTED;
    for (const struct ifaddrs *at = all; at != NULL; at = at->ifa_next) {
        guint8 ip[16];
        guint8 mask[16];
        if (!read_ip(at->ifa_addr, ip) || !read_ip(at->ifa_netmask, mask) ||
            rondo_ip_is_v4(ip) != rondo_ip_is_v4(theirs))
            continue;
        if (memcmp(ip, theirs, sizeof ip) == 0)
            return OURS;
        guint8 differs = 0;
        for (gsize i = 0; i < sizeof ip; i++)
            differs |= (ip[i] ^ theirs[i]) & mask[i];
        if (differs == 0)
            nearness = NEIGHBOUR;
    }
    return nearness;
}

void rondo_interfaces_rank(RondoAddress *address)
{
    struct ifaddrs *all = NULL;
    if (address->ip_count == 1 || getifaddrs(&all) != 0)
        return;
    RondoAddress ranked = *address;
    ranked.ip_count = 0;
    for (Nearness wanted = NEIGHBOUR; wanted < OURS; wanted++)
        for (int i = 0; i < address->ip_count; i++)
            if (nearness_of(all, address->ips[i]) == wanted)
                memcpy(ranked.ips[ranked.ip_count++], address->ips[i], sizeof address->ips[i]);
    freeifaddrs(all);
    if (ranked.ip_count > 0)
        *address = ranked;
}

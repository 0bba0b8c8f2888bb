/* The choice of device, port and GID, and the route between two of them. */
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "exec/net/verbs_port.h"
#include "tests/exec_verbs/fake/adapter.h"
#include "tests/exec_verbs/unavailable.h"

#define V1 "IB/RoCE v1\n"
#define V2 "RoCE v2\n"

static RondoVerbsPort *open_port(const char *device, int port, int gid, GError **error)
{
    RondoConfig config = rondo_config_default();
    g_strlcpy(config.device, device, sizeof config.device);
    config.port = port;
    config.gid = gid;
    return rondo_verbs_port_open(&config, error);
}

static void add_mixed_devices(void)
{
    fake_add_device("iw0")->device.transport_type = IBV_TRANSPORT_IWARP;
    fake_add_device("shut0")->open_errno = EACCES;
    FakeDevice *idle = fake_add_device("idle0");
    idle->ports[0].state.state = IBV_PORT_DOWN;
    idle->ports[1].state.state = IBV_PORT_INIT;
}

static void test_port_is_chosen(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *device;
        int port;
        const char *want;
    } cases[] = {
        { "", 0, "ib10:2" },   { "", 1, "ib1:1" },      { "ib1", 0, "ib1:1" },
        { "ib1", 2, "ib1:2" }, { "ib10", 0, "ib10:2" },
    };
    add_mixed_devices();
    fake_add_device("ib10")->ports[0].state.state = IBV_PORT_DOWN;
    fake_add_device("ib1");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(RondoVerbsPort) port = open_port(cases[i].device, cases[i].port, -1, &error);
        assert_no_error(error, "case %zu", i);
        assert_string_equal(port->name, cases[i].want);
    }
}

static void test_missing_port_is_explained(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *device;
        int port;
        const char *want;
    } cases[] = {
        { "ib", 0, "there is no RDMA device \"ib\"" },
        { "idle0", 0, "idle0 has no active port" },
        { "idle0", 2, "idle0:2 is not active" },
        { "ib0", 3, "ib0 has no usable port 3" },
        { "", 3, "no RDMA device has an active port 3" },
    };
    add_mixed_devices();
    fake_add_device("ib0");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(open_port(cases[i].device, cases[i].port, -1, &error));
        assert_unavailable(error, cases[i].want, "ib0:1 (active), ib0:2 (active)",
                           "Name an active port in NCCL_IB_HCA");
    }
}

static void test_machine_without_an_active_port(void **state G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    assert_null(open_port("", 0, -1, &error));
    assert_unavailable(error, "this machine has no RDMA device", "use the tcp transport");
    g_clear_error(&error);

    add_mixed_devices();
    assert_null(open_port("", 0, -1, &error));
    assert_unavailable(error, "no RDMA device has an active port",
                       "iw0 (neither InfiniBand nor RoCE)",
                       "shut0 (cannot be opened: Permission denied)", "idle0:1 (down)",
                       "idle0:2 (waiting for a subnet manager)", "port up");
}

static void test_gid_is_chosen(void **state G_GNUC_UNUSED)
{
    static const struct {
        FakeGid gids[8]; /* with types on RoCE */
        int asked, want_index;
        const char *want;
    } cases[] = {
        { { { "fe80::1", V1 },
            { "fe80::1", V2 },
            { "::ffff:192.0.2.1", V1 },
            { "::ffff:192.0.2.1", V2 } },
          -1,
          3,
          "RoCE v2 192.0.2.1" },
        { { { "fe80::1", V1 },
            { "fe80::1", V2 },
            { "::ffff:192.0.2.1", V1 },
            { "::ffff:192.0.2.1", V2 } },
          0,
          0,
          "RoCE v1 fe80::1" },
        { { { "2001:db8::1", V2 }, [5] = { "::ffff:192.0.2.1", V2 }, { "::ffff:192.0.2.2", V2 } },
          -1,
          5,
          "RoCE v2 192.0.2.1" },
        { { { "fe80::1", V2 }, { "::ffff:169.254.0.1", V2 }, { "2001:db8::1", V2 } },
          -1,
          2,
          "RoCE v2 2001:db8::1" },
        { { { "fe80::1", V1 }, { "::ffff:192.0.2.1", V1 } }, -1, 1, "RoCE v1 192.0.2.1" },
        { { { "fe80::1", NULL }, { "fe80::2", NULL } }, -1, 0, "InfiniBand fe80::1, LID 11" },
        { { { "fec0:0:0:1::1", NULL }, { "fec0:0:c001:1::", NULL }, { "fec0:0:c001:1::1", NULL } },
          -1,
          2,
          "InfiniBand fec0:0:c001:1::1, LID 11" },
    };
    FakePort *fake = &fake_add_device("dev0")->ports[0];
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        memcpy(fake->gids, cases[i].gids, sizeof fake->gids);
        fake->state.link_layer =
            fake->gids[0].type != NULL ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
        g_autoptr(GError) error = NULL;
        g_autoptr(RondoVerbsPort) port = open_port("", 0, cases[i].asked, &error);
        assert_no_error(error, "case %zu", i);
        assert_string_equal(rondo_verbs_address_text(&port->address).text, cases[i].want);
        assert_int_equal(port->address.gid_index, cases[i].want_index);
    }
}

static void test_missing_gid_is_explained(void **state G_GNUC_UNUSED)
{
    FakePort *fake = &fake_add_device("roce0")->ports[0];
    fake->state.link_layer = IBV_LINK_LAYER_ETHERNET;
    fake->gids[0].type = V1;
    fake->gids[3] = (FakeGid){ "::ffff:192.0.2.1", V2 };
    g_autoptr(GError) error = NULL;
    for (int index = 2; index < 256; index += 200) {
        assert_null(open_port("", 0, index, &error));
        assert_unavailable(error, "roce0:1 has no GID at index 2",
                           "0 (RoCE v1 fe80::1), 3 (RoCE v2 192.0.2.1)", "NCCL_IB_GID_INDEX");
        g_clear_error(&error);
    }

    memset(fake->gids, 0, sizeof fake->gids);
    assert_null(open_port("", 0, -1, &error));
    assert_unavailable(error, "roce0:1 has no GID;", "an address");
}

static RondoVerbsAddress address_of(RondoVerbsNetwork network, const char *gid, int lid)
{
    RondoVerbsAddress address = { .network = network, .lid = lid, .port = 2, .gid_index = 3 };
    assert_int_equal(inet_pton(AF_INET6, gid, &address.gid), 1);
    return address;
}

static void test_route(void **state G_GNUC_UNUSED)
{
    static const struct {
        RondoVerbsNetwork network;
        const char *from, *to;
        gboolean needs_grh, want_grh;
        int want_lid;
    } cases[] = {
        { RONDO_ON_INFINIBAND, "fe80::1", "fe80::2", FALSE, FALSE, 9 },
        { RONDO_ON_INFINIBAND, "fe80::1", "fe80::2", TRUE, TRUE, 9 },
        { RONDO_ON_INFINIBAND, "fec0:0:c001:1::1", "fec0:0:c002:1::2", FALSE, FALSE, 9 },
        { RONDO_ON_INFINIBAND, "fec0:0:c001:1::1", "fec0:0:c002:2::2", FALSE, TRUE, 0xc002 },
        { RONDO_ON_INFINIBAND, "fec0:0:0:1::1", "fec0:0:0:2::2", FALSE, TRUE, 9 },
        { RONDO_ON_ROCE_V2, "::ffff:192.0.2.1", "::ffff:198.51.100.1", FALSE, TRUE, 0 },
        { RONDO_ON_ROCE_V1, "fe80::1", "fe80::2", FALSE, TRUE, 0 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        RondoVerbsAddress from = address_of(cases[i].network, cases[i].from, 8);
        RondoVerbsAddress to = address_of(cases[i].network, cases[i].to, 9);
        from.needs_grh = cases[i].needs_grh;
        to.port = to.gid_index = 1;
        struct ibv_ah_attr route;
        assert_true(rondo_verbs_route(&from, &to, &route));
        if (route.is_global != cases[i].want_grh || route.dlid != cases[i].want_lid)
            fail_msg("case %zu: GRH %d, LID %d", i, route.is_global, route.dlid);
        assert_int_equal(route.port_num, 2);
        if (route.is_global) {
            assert_memory_equal(&route.grh.dgid, &to.gid, sizeof to.gid);
            assert_true(route.grh.sgid_index == 3 && route.grh.hop_limit > 1);
        }
    }
}

static void test_no_route_between_kinds(void **state G_GNUC_UNUSED)
{
    const RondoVerbsAddress kinds[] = { address_of(RONDO_ON_INFINIBAND, "fe80::1", 1),
                                        address_of(RONDO_ON_ROCE_V1, "fe80::1", 0),
                                        address_of(RONDO_ON_ROCE_V2, "fe80::1", 0),
                                        address_of(RONDO_ON_ROCE_V2, "::ffff:192.0.2.1", 0) };
    struct ibv_ah_attr route;
    for (gsize a = 0; a < G_N_ELEMENTS(kinds); a++)
        for (gsize b = 0; b < G_N_ELEMENTS(kinds); b++)
            assert_int_equal(rondo_verbs_route(&kinds[a], &kinds[b], &route), a == b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_port_is_chosen, fake_reset),
        cmocka_unit_test_teardown(test_missing_port_is_explained, fake_reset),
        cmocka_unit_test_teardown(test_machine_without_an_active_port, fake_reset),
        cmocka_unit_test_teardown(test_gid_is_chosen, fake_reset),
        cmocka_unit_test_teardown(test_missing_gid_is_explained, fake_reset),
        cmocka_unit_test(test_route),
        cmocka_unit_test(test_no_route_between_kinds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

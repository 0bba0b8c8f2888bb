/* The listeners, and the settings that say where they are. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "exec/net/door.h"
#include "exec/net/interfaces.h"
#include "tests/exec/team.h"

static void count_in(int fd, const RondoHello *hello, void *data)
{
    *(int *)data += hello->rank;
    rondo_close(&fd);
}

static void serve(RondoDoor *door, int *admitted, int wait_ms)
{
    struct pollfd polls[RONDO_DOOR_POLLS];
    (void)poll(polls, (nfds_t)rondo_door_polls(door, polls), wait_ms);
    assert_true(rondo_door_serve(door, count_in, admitted, NULL));
}

static void test_only_the_token_admits(void **state G_GNUC_UNUSED)
{
    enum { STRANGERS = RONDO_DOOR_VISITORS + 44 };
    RondoHello hello = { { 1, 2, 3 }, .rank = 1 };
    g_autofree RondoDoor *door = g_new0(RondoDoor, 1);
    RondoAddress address = { 0 };
    assert_true(rondo_door_open(door, hello.token, RONDO_DOOR_LOOPBACK, "", &address, NULL));
    struct sockaddr_in bound = { 0 };
    assert_int_equal(
        getsockname(door->listeners[1], (struct sockaddr *)&bound, &(socklen_t){ sizeof bound }),
        0);
    assert_int_equal(ntohl(bound.sin_addr.s_addr), INADDR_LOOPBACK);

    /* They stay silent, stop half-way, or have one bit of the token wrong. */
    int admitted = 0;
    int fds[STRANGERS + 2];
    for (int i = 0; i < STRANGERS + 2; i++) {
        gint64 deadline = rondo_deadline(30);
        fds[i] = i % 2 ? rondo_dial_tcp(&address, FALSE, deadline, NULL)
                       : rondo_dial_local(address.name, deadline, NULL);
        RondoHello said = hello;
        gsize length = i < 2 * RONDO_TOKEN_BYTES || i >= STRANGERS ? sizeof said : (gsize)i % 23;
        if (i < STRANGERS) {
            said.token[i / 2 % RONDO_TOKEN_BYTES] ^= 1;
            said.rank = 1000;
        }
        assert_true(rondo_send_whole(fds[i], &said, length, -1, deadline));
        serve(door, &admitted, 0);
    }
    for (int tries = 0; tries < 100 && admitted < 2; tries++)
        serve(door, &admitted, 100);
    assert_int_equal(admitted, 2);
    assert_in_range(door->waiting, 1, RONDO_DOOR_VISITORS);
    for (int i = 0; i < STRANGERS + 2; i++)
        rondo_close(&fds[i]);
    rondo_door_close(door);
}

static void test_a_wrong_id(void **state G_GNUC_UNUSED)
{
    const RondoConfig config = team_config(&(Team){ .timeout_s = 10 }, 0);
    RondoJobId id = { { 0 } };
    g_autoptr(GError) error = NULL;
    assert_null(rondo_comm_join(&id, 0, 1, &config, &error));
    assert_refused(error, "not the id of a job", "zeros");
    g_clear_error(&error);
    assert_true(rondo_job_id_new(&config, &id, NULL));
    int copies[16]; /* of the listener among them, as a forked rank would hold */
    for (int fd = 0; fd < 16; fd++)
        copies[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 16);
    rondo_comm_free(rondo_comm_join(&id, 0, 1, &config, NULL));
    assert_null(rondo_comm_join(&id, 0, 1, &config, &error));
    for (int fd = 0; fd < 16; fd++)
        rondo_close(&copies[fd]);
    assert_contains(error->message, "the id is spent", "used twice");
}

static void test_interface_filters(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *filter, *name;
        gboolean matches;
    } cases[] = { { "", "eth0", TRUE },       { "", "lo", FALSE },
                  { "", "docker0", FALSE },   { "lo", "lo", TRUE },
                  { "ib,eth", "eth1", TRUE }, { "=eth1", "eth10", FALSE },
                  { "^eth", "eth0", FALSE },  { "^=eth", "eth0", TRUE },
                  { "ib", "eth0", FALSE } };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        if (rondo_interface_matches(cases[i].filter, cases[i].name) != cases[i].matches)
            fail_msg("\"%s\" on %s", cases[i].filter, cases[i].name);
    RondoAddress address;
    g_autoptr(GError) error = NULL;
    assert_false(rondo_interfaces_list("=nothing", &address, &error));
    assert_int_equal(error->code, RONDO_ERROR_UNAVAILABLE);
}

static void test_variables(void **state G_GNUC_UNUSED)
{
    static const char *const bad[][2] = {
        { "RONDO_TRANSPORT", "tcp,verbs" }, { "RONDO_TRANSPORT", "udp" }, { "RONDO_TIMEOUT", "0" },
        { "RONDO_TIMEOUT", "nan" },         { "NCCL_BUFFSIZE", "1000" },  { "NCCL_IB_HCA", "a,b" },
        { "NCCL_IB_HCA", "mlx5_0:0" },      { "RONDO_SPANS_HOSTS", "2" },
    };
    RondoConfig config = rondo_config_default();
    for (gsize i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(GError) error = NULL;
        g_setenv(bad[i][0], bad[i][1], TRUE);
        assert_false(rondo_config_read_environment(&config, &error));
        assert_refused(error, bad[i][0], "%s", bad[i][1]);
        g_unsetenv(bad[i][0]);
    }
    static const char *const good[][2] = {
        { "RONDO_TRANSPORT", "Verbs+shm" },    { "RONDO_TIMEOUT", "1500ms" },
        { "NCCL_IB_HCA", "=mlx5_1:2" },        { "OMPI_COMM_WORLD_SIZE", "4" },
        { "OMPI_COMM_WORLD_LOCAL_SIZE", "2" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(good); i++)
        g_setenv(good[i][0], good[i][1], TRUE);
    assert_true(rondo_config_read_environment(&config, NULL));
    assert_true(config.shares_memory && config.network == RONDO_VERBS && config.spans_hosts);
    assert_true(config.timeout_s == 1.5 && config.port == 2);
    assert_string_equal(config.device, "mlx5_1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_the_token_admits),
        cmocka_unit_test(test_a_wrong_id),
        cmocka_unit_test(test_interface_filters),
        cmocka_unit_test(test_variables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What a user is told on a machine that cannot run verbs. */
#include <sys/wait.h>

#include "base/error.h"
#include "exec/net/fifo.h"
#include "tests/exec_verbs/unavailable.h"

static const char *program;

static RondoConfig verbs_config(void)
{
    RondoConfig config = rondo_config_default();
    config.timeout_s = 60;
    assert_true(rondo_config_set_transport(&config, "verbs", NULL));
    return config;
}

static void test_without_a_device(void **state G_GNUC_UNUSED)
{
    if (g_file_test("/dev/infiniband", G_FILE_TEST_EXISTS)) {
        print_message("this machine has an RDMA device\n");
        skip();
    }
    RondoConfig config = verbs_config();
    g_autoptr(GError) error = NULL;
    assert_null(rondo_verbs_transport.open(&config, &error));
#ifdef RONDO_HAS_VERBS
    assert_unavailable(error, "this machine has no RDMA device", "use the tcp transport");
#else
    assert_unavailable(error, "this build has no verbs transport", "libibverbs-dev");
#endif
}

#ifdef RONDO_HAS_VERBS
/* The library is loaded once, so this takes a new process: one that finds a useless file first. */
static void test_without_the_library(void **state G_GNUC_UNUSED)
{
    g_autofree char *folder = g_path_get_dirname(temp_file("libibverbs.so.1", "not a library"));
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LD_LIBRARY_PATH", folder, TRUE);
    char *arguments[] = { (char *)program, "open", NULL };
    g_autofree char *message = NULL;
    int status = 0;
    assert_true(g_spawn_sync(NULL, arguments, environment, G_SPAWN_DEFAULT, NULL, NULL, &message,
                             NULL, &status, NULL));
    assert_int_equal(WEXITSTATUS(status), RONDO_ERROR_UNAVAILABLE);
    assert_contains(message, "cannot load libibverbs", "the cause");
    assert_contains(message, "libibverbs.so.1", "the loader's reason");
    assert_contains(message, "install libibverbs1", "the remedy");
}
#endif

static int print_why_open_fails(void)
{
    RondoConfig config = verbs_config();
    g_autoptr(GError) error = NULL;
    if (rondo_verbs_transport.open(&config, &error) != NULL)
        return 0;
    g_print("%s\n", error->message);
    return error->code;
}

int main(int argc, char **argv)
{
    program = argv[0];
    if (argc > 1)
        return print_why_open_fails();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_without_a_device),
#ifdef RONDO_HAS_VERBS
        cmocka_unit_test(test_without_the_library),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

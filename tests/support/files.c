#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/support.h"

static char *temp_folder;

static const char *lasting_path(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_intern_string(path);
}

const char *shared_path(const char *name)
{
    const char *folder = g_getenv("RONDO_SHARED");
    const char *path = lasting_path(folder ? folder : RONDO_SOURCE_DIR "/../shared", name);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        print_message("skipped: there is no %s; RONDO_SHARED names the reference data\n", path);
        skip();
    }
    return path;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static void remove_temp_folder(void)
{
    nftw(temp_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(temp_folder);
}

const char *temp_path(const char *name)
{
    if (temp_folder == NULL) {
        temp_folder = g_dir_make_tmp("rondo-test-XXXXXX", NULL);
        assert_non_null(temp_folder);
        assert_int_equal(atexit(remove_temp_folder), 0);
    }
    return lasting_path(temp_folder, name);
}

const char *temp_bytes(const char *name, const void *bytes, gsize length)
{
    const char *path = temp_path(name);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    g_file_set_contents(path, bytes, (gssize)length, &error);
    assert_no_error(error, "%s", name);
    return path;
}

const char *temp_file(const char *name, const char *text)
{
    return temp_bytes(name, text, strlen(text));
}

char *file_text(const char *path)
{
    char *text = NULL;
    g_autoptr(GError) error = NULL;
    g_file_get_contents(path, &text, NULL, &error);
    assert_no_error(error, "%s", path);
    return text;
}

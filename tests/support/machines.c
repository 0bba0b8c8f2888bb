#include "base/text.h"
#include "tests/support/support.h"

RondoMachine *machine_try(const char *topology, const char *keys, RondoNotes *notes, GError **error)
{
    g_autoptr(RondoNotes) unread = rondo_notes_new();
    g_autoptr(RondoSettings) settings = rondo_settings_new();
    if (topology != NULL && !rondo_settings_load(settings, topology, error))
        return NULL;
    g_auto(GStrv) assignments = rondo_text_words(keys, " ");
    for (char **assignment = assignments; *assignment != NULL; assignment++)
        if (!rondo_settings_assign(settings, *assignment, error))
            return NULL;
    return rondo_machine_new(settings, notes ? notes : unread, error);
}

RondoMachine *machine_from(const char *keys)
{
    g_autoptr(GError) error = NULL;
    RondoMachine *machine = machine_try(NULL, keys, NULL, &error);
    assert_no_error(error, "%s", keys);
    return machine;
}

char *notes_text(const GPtrArray *list)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < list->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)list->pdata[i]);
    return g_string_free(text, FALSE);
}

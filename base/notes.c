#include "base/notes.h"

/* Nobody reads more, and a file with a million faults must not cost their square. */
#define MOST_NOTES 100

RondoNotes *rondo_notes_new(void)
{
    RondoNotes *notes = g_new(RondoNotes, 1);
    notes->assumed = g_ptr_array_new_with_free_func(g_free);
    notes->warnings = g_ptr_array_new_with_free_func(g_free);
    return notes;
}

void rondo_notes_free(RondoNotes *notes)
{
    g_ptr_array_unref(notes->assumed);
    g_ptr_array_unref(notes->warnings);
    g_free(notes);
}

G_GNUC_PRINTF(2, 0) static void add_once(GPtrArray *list, const char *format, va_list args)
{
    if (list->len == MOST_NOTES)
        g_ptr_array_add(list, g_strdup("and more that are not shown"));
    if (list->len > MOST_NOTES)
        return;
    g_autofree char *text = g_strdup_vprintf(format, args);
    if (!g_ptr_array_find_with_equal_func(list, text, g_str_equal, NULL))
        g_ptr_array_add(list, g_steal_pointer(&text));
}

void rondo_assume(RondoNotes *notes, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_once(notes->assumed, format, args);
    va_end(args);
}

void rondo_warn(RondoNotes *notes, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_once(notes->warnings, format, args);
    va_end(args);
}

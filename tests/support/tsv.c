#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "tests/support/support.h"

Tsv *tsv_load(const char *path)
{
    g_autofree char *text = file_text(path);
    g_auto(GStrv) lines = rondo_text_words(text, "\r\n");
    Tsv *table = g_new(Tsv, 1);
    table->lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (char **line = lines; *line != NULL; line++)
        if (**line != '#')
            g_ptr_array_add(table->lines, g_strsplit(*line, "\t", -1));
    table->rows = (int)table->lines->len - 1;
    if (table->rows < 1)
        fail_msg("%s has no rows", path);
    return table;
}

void tsv_free(Tsv *table)
{
    g_ptr_array_unref(table->lines);
    g_free(table);
}

const char *tsv_text(const Tsv *table, int row, const char *column)
{
    assert_in_range(row, 0, table->rows - 1);
    char **header = table->lines->pdata[0];
    char **cells = table->lines->pdata[row + 1];
    for (guint i = 0; header[i] != NULL; i++)
        if (strcmp(header[i], column) == 0)
            return i < g_strv_length(cells) ? cells[i] : "";
    fail_msg("the table has no column \"%s\"", column);
    return "";
}

gint64 tsv_int(const Tsv *table, int row, const char *column)
{
    gint64 value = 0;
    g_autoptr(GError) error = NULL;
    rondo_parse_int(tsv_text(table, row, column), G_MININT64, G_MAXINT64, &value, &error);
    assert_no_error(error, "row %d, column %s", row, column);
    return value;
}

double tsv_real(const Tsv *table, int row, const char *column)
{
    double value = 0;
    g_autoptr(GError) error = NULL;
    rondo_parse_real(tsv_text(table, row, column), -G_MAXDOUBLE, G_MAXDOUBLE, &value, &error);
    assert_no_error(error, "row %d, column %s", row, column);
    return value;
}

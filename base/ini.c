#include "base/ini.h"

#include <ini.h>
#include <string.h>

#include "base/error.h"

typedef struct {
    const char *file;
    const char *rest;
    int line;
    char *overflow; /* the value of a line too long for inih's buffer */
    RondoIniEntry entry;
    void *data;
    GError *error;
    int error_line;
} Reader;

/* inih's options are fixed when it is compiled, except on Debian, where they are process-wide. So
 * this hands it lines that need none: no indentation, no comment, and no more than fits. */
static char *next_line(char *buffer, int size, void *data)
{
    Reader *reader = data;
    if (*reader->rest == '\0' || reader->error != NULL)
        return NULL;
    const char *start = reader->rest + strspn(reader->rest, " \t");
    gsize length = strcspn(start, "\n");
    reader->rest = start + length + (start[length] == '\n');
    reader->line++;
    g_clear_pointer(&reader->overflow, g_free);

    const char *comment = memchr(start, '#', length);
    while (comment != NULL && comment > start && !g_ascii_isspace(comment[-1]) &&
           !g_ascii_isspace(comment[1]) && comment[1] != '\0')
        comment = memchr(comment + 1, '#', length - (gsize)(comment + 1 - start));
    if (comment != NULL)
        length = (gsize)(comment - start);
    const char *equals = memchr(start, '=', length);
    if (length + 2 > (gsize)size && equals != NULL)
        reader->overflow = g_strstrip(g_strndup(equals + 1, length - (gsize)(equals + 1 - start)));
    length = MIN(length, (gsize)size - 2);
    memcpy(buffer, start, length);
    buffer[length] = '\n';
    buffer[length + 1] = '\0';
    return buffer;
}

static int take_entry(void *data, const char *section, const char *key, const char *value)
{
    Reader *reader = data;
    g_autofree char *where = g_strdup_printf("%s:%d", reader->file, reader->line);
    g_autofree char *bare_section = g_strstrip(g_strdup(section));
    g_autofree char *bare = g_strdup(reader->overflow ? reader->overflow : value);
    gsize length = strlen(bare);
    gboolean quoted = length >= 2 && strchr("\"'", bare[0]) && bare[length - 1] == bare[0];
    if (quoted)
        bare[length - 1] = '\0';
    if (!reader->entry(bare_section, key, bare + quoted, where, reader->data, &reader->error))
        reader->error_line = reader->line;
    return reader->error == NULL;
}

gboolean rondo_ini_parse(const char *file, const char *text, RondoIniEntry entry, void *data,
                         GError **error)
{
    Reader reader = { .file = file, .rest = text, .entry = entry, .data = data };
    int bad_line = ini_parse_stream(next_line, &reader, take_entry, &reader);
    g_free(reader.overflow);
    if (bad_line == 0)
        return TRUE;
    if (bad_line == reader.error_line) {
        g_propagate_error(error, reader.error);
        return FALSE;
    }
    g_clear_error(&reader.error);
    return rondo_refuse(error, NULL,
                        "%s:%d: expected \"[section]\", \"key = value\" or a # comment", file,
                        bad_line);
}

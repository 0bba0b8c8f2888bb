#include "base/ini.h"

#include <ini.h>
#include <string.h>

#include "base/error.h"

typedef struct {
    const char *file;
    const char *rest;
    int line;
    char *text;        /* of that line */
    const char *value; /* in text */
    RondoIniEntry entry;
    void *data;
    GError *error;
    int error_line;
} Reader;

/* A '#' inside a word is part of it. INI's other comment sign, ';', also separates NCCL's lists, as
 * in "ring ;allgather:tree". */
static gboolean opens_comment(const char *line, const char *at)
{
    gboolean after_blank = at == line || g_ascii_isspace(at[-1]);
    if (*at == '#')
        return after_blank || at[1] == '\0' || g_ascii_isspace(at[1]);
    if (*at != ';' || !after_blank)
        return FALSE;
    const char *word = at + 1 + strspn(at + 1, " ");
    return at == line || word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z)] != ':';
}

/* inih's options are fixed when it is compiled, except on Debian, where they are process-wide. So
 * this hands it lines that need none: no indentation, no comment, and no value, which may be long.
 */
static char *next_line(char *buffer, int size, void *data)
{
    Reader *reader = data;
    if (*reader->rest == '\0' || reader->error != NULL)
        return NULL;
    const char *start = reader->rest + strspn(reader->rest, " \t\f\v");
    const char *end = start;
    while (*end != '\0' && *end != '\n' && !opens_comment(start, end))
        end++;
    reader->rest = end + strcspn(end, "\n");
    reader->rest += *reader->rest == '\n';
    reader->line++;

    g_free(reader->text);
    reader->text = g_strchomp(g_strndup(start, (gsize)(end - start)));
    gsize length = strcspn(reader->text, *start == '[' ? "]" : "=:");
    length += reader->text[length] != '\0';
    reader->value = g_strchug(reader->text + length);
    /* inih would pass over whatever follows a section's name. */
    gboolean sound = length + 2 <= (gsize)size && (*start != '[' || *reader->value == '\0');
    g_snprintf(buffer, (gulong)size, "%.*s\n", sound ? (int)length : 1, sound ? start : "?");
    return buffer;
}

static int take_entry(void *data, const char *section, const char *key,
                      const char *value G_GNUC_UNUSED)
{
    Reader *reader = data;
    g_autofree char *where = g_strdup_printf("%s:%d", reader->file, reader->line);
    g_autofree char *bare_section = g_strstrip(g_strdup(section));
    g_autofree char *bare = g_strdup(reader->value);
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
    g_free(reader.text);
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

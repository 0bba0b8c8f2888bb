#include "base/xml.h"

#include <expat.h>
#include <string.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/units.h"

typedef struct {
    XML_Parser parser;
    RondoXmlDocument *document;
    const char *file;
    const char *refusal;
    int depth;
    RondoXml **tail[RONDO_MAX_NESTING + 1]; /* where each open level's next element hangs */
} Reader;

static void stop(Reader *reader, const char *refusal)
{
    reader->refusal = refusal;
    XML_StopParser(reader->parser, XML_FALSE);
}

static const char *keep_name(Reader *reader, const char *name)
{
    char *kept = g_string_chunk_insert(reader->document->strings, name);
    for (char *at = kept; *at != '\0'; at++)
        *at = g_ascii_tolower(*at);
    return kept;
}

static void open_element(void *data, const char *name, const char **attributes)
{
    Reader *reader = data;
    if (reader->depth == RONDO_MAX_NESTING) {
        stop(reader, "elements are nested more than " G_STRINGIFY(RONDO_MAX_NESTING) " deep");
        return;
    }
    guint strings = g_strv_length((char **)attributes);
    RondoXml *element = g_malloc0(sizeof *element + (strings + 1) * sizeof(char *));
    g_ptr_array_add(reader->document->elements, element);
    element->file = reader->file;
    element->line = (int)XML_GetCurrentLineNumber(reader->parser);
    element->name = keep_name(reader, name);
    element->attributes = (const char **)(element + 1);
    for (guint i = 0; i < strings; i += 2) {
        element->attributes[i] = keep_name(reader, attributes[i]);
        element->attributes[i + 1] =
            g_strstrip(g_string_chunk_insert(reader->document->strings, attributes[i + 1]));
    }
    *reader->tail[reader->depth] = element;
    reader->tail[reader->depth++] = &element->next;
    reader->tail[reader->depth] = &element->child;
}

static void close_element(void *data, const char *name G_GNUC_UNUSED)
{
    ((Reader *)data)->depth--;
}

static void open_doctype(void *data, const char *name G_GNUC_UNUSED, const char *system_id,
                         const char *public_id G_GNUC_UNUSED, int has_subset)
{
    if (has_subset || system_id != NULL)
        stop(data, "a DOCTYPE that declares or includes anything is not allowed");
}

gboolean rondo_xml_sniff(const char *text)
{
    return text[strspn(text, " \t\n")] == '<';
}

static const char *describe_failure(const Reader *reader)
{
    enum XML_Error code = XML_GetErrorCode(reader->parser);
    if (reader->refusal != NULL)
        return reader->refusal;
    if (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN)
        return "the XML ends too early; is the file truncated?";
    return XML_ErrorString(code);
}

RondoXmlDocument *rondo_xml_parse(const char *file, const char *text, GError **error)
{
    g_autoptr(RondoXmlDocument) document = g_new0(RondoXmlDocument, 1);
    document->elements = g_ptr_array_new_with_free_func(g_free);
    document->strings = g_string_chunk_new(1 << 14);
    Reader reader = { .parser = XML_ParserCreate("UTF-8"),
                      .document = document,
                      .file = g_string_chunk_insert(document->strings, file),
                      .tail = { &document->root } };
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, open_element, close_element);
    XML_SetStartDoctypeDeclHandler(reader.parser, open_doctype);

    /* XML allows its declaration only at the very start. It has nothing that we need, so blank it
     * out wherever pasting has left it. */
    g_autofree char *body = g_strdup(text);
    char *declaration = body + strspn(body, " \t\n");
    const char *end = g_str_has_prefix(declaration, "<?xml") ? strstr(declaration, "?>") : NULL;
    for (char *at = declaration; end != NULL && at < end + 2; at++)
        *at = *at == '\n' ? '\n' : ' ';

    gboolean ok = XML_Parse(reader.parser, body, (int)strlen(body), XML_TRUE) == XML_STATUS_OK;
    if (!ok)
        (void)rondo_refuse(error, NULL, "%s:%d: %s", file,
                           (int)XML_GetCurrentLineNumber(reader.parser), describe_failure(&reader));
    XML_ParserFree(reader.parser);
    return ok ? g_steal_pointer(&document) : NULL;
}

void rondo_xml_free(RondoXmlDocument *document)
{
    g_ptr_array_unref(document->elements);
    g_string_chunk_free(document->strings);
    g_free(document);
}

gboolean rondo_xml_is(const RondoXml *element, const char *name)
{
    return strcmp(element->name, name) == 0;
}

const char *rondo_xml_text(const RondoXml *element, const char *attribute, const char *absent)
{
    for (const char **pair = element->attributes; *pair != NULL; pair += 2)
        if (strcmp(pair[0], attribute) == 0)
            return pair[1];
    return absent;
}

gboolean rondo_xml_int(const RondoXml *element, const char *attribute, int least, int most,
                       int *value, GError **error)
{
    const char *text = rondo_xml_text(element, attribute, "");
    gint64 parsed = 0;
    if (*text == '\0')
        return TRUE;
    if (!rondo_parse_int(text, least, most, &parsed, error)) {
        g_prefix_error(error, "%s:%d: %s of <%s>: ", element->file, element->line, attribute,
                       element->name);
        return FALSE;
    }
    *value = (int)parsed;
    return TRUE;
}

gboolean rondo_xml_required_int(const RondoXml *element, const char *attribute, int least, int most,
                                int *value, GError **error)
{
    if (*rondo_xml_text(element, attribute, "") == '\0')
        return rondo_xml_refuse(error, element, "<%s> lacks its %s attribute", element->name,
                                attribute);
    return rondo_xml_int(element, attribute, least, most, value, error);
}

void rondo_xml_set_error(GError **error, const RondoXml *element, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    (void)rondo_refuse(error, NULL, "%s:%d: %s", element->file, element->line, cause);
}

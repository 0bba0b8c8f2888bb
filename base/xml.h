/* An XML document as a tree of elements that know their lines. Text content is dropped. */
#pragma once

#include <glib.h>

typedef struct RondoXml RondoXml;
struct RondoXml {
    const char *file;
    int line;
    const char *name;        /* in lower case */
    const char **attributes; /* name in lower case, value, ..., NULL */
    RondoXml *child, *next;
};

typedef struct {
    RondoXml *root;
    GPtrArray *elements;
    GStringChunk *strings;
} RondoXmlDocument;

/* Whether cleaned @text opens as XML does. */
gboolean rondo_xml_sniff(const char *text);
/* Refuses entity declarations and nesting beyond RONDO_MAX_NESTING. Returns: (transfer full) */
RondoXmlDocument *rondo_xml_parse(const char *file, const char *text, GError **error);
void rondo_xml_free(RondoXmlDocument *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoXmlDocument, rondo_xml_free)

gboolean rondo_xml_is(const RondoXml *element, const char *name);
/* Returns: the attribute's value without blanks around it, or @absent. */
const char *rondo_xml_text(const RondoXml *element, const char *attribute, const char *absent);
/* Leaves @value alone if the attribute is absent or empty. */
gboolean rondo_xml_int(const RondoXml *element, const char *attribute, int least, int most,
                       int *value, GError **error);
gboolean rondo_xml_required_int(const RondoXml *element, const char *attribute, int least, int most,
                                int *value, GError **error);

void rondo_xml_set_error(GError **error, const RondoXml *element, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Sets an input error at the element's file and line, and is FALSE. */
#define rondo_xml_refuse(error, element, ...)                                                      \
    (rondo_xml_set_error(error, element, __VA_ARGS__), FALSE)

/* INI text with '#' comments, read through inih. */
#pragma once

#include <glib.h>

/* @where is "file:line". */
typedef gboolean (*RondoIniEntry)(const char *section, const char *key, const char *value,
                                  const char *where, void *data, GError **error);

/* Calls @entry for each key of cleaned @text, and stops at the first error. */
gboolean rondo_ini_parse(const char *file, const char *text, RondoIniEntry entry, void *data,
                         GError **error);

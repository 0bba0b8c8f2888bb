/* Numbers 64-bit names 0, 1, 2... in the order in which they first come. */
#pragma once

#include <glib.h>

G_STATIC_ASSERT(sizeof(void *) == sizeof(guint64)); /* names are kept as the table's keys */

static inline guint rondo_hash_name(const void *name)
{
    return (guint)((GPOINTER_TO_SIZE(name) * 0x9e3779b97f4a7c15ULL) >> 32);
}

static inline GHashTable *rondo_numbering_new(void)
{
    return g_hash_table_new(rondo_hash_name, NULL);
}

static inline int rondo_number_of(GHashTable *numbering, guint64 name)
{
    int known = GPOINTER_TO_INT(g_hash_table_lookup(numbering, GSIZE_TO_POINTER(name)));
    if (known == 0) {
        known = (int)g_hash_table_size(numbering) + 1;
        g_hash_table_insert(numbering, GSIZE_TO_POINTER(name), GINT_TO_POINTER(known));
    }
    return known - 1;
}

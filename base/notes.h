/* What a result has to say besides its figures. */
#pragma once

#include <glib.h>

typedef struct {
    GPtrArray *assumed;  /* of char*: what nobody stated, and Rondo filled in */
    GPtrArray *warnings; /* of char* */
} RondoNotes;

RondoNotes *rondo_notes_new(void);
void rondo_notes_free(RondoNotes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoNotes, rondo_notes_free)

/* Both drop a sentence that is already there. */
void rondo_assume(RondoNotes *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);
void rondo_warn(RondoNotes *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

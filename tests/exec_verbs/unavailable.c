#include "tests/exec_verbs/unavailable.h"

#include "base/error.h"

void check_unavailable(const GError *error, const char *const *parts)
{
    for (const char *const *part = parts; *part != NULL; part++)
        assert_contains(error != NULL ? error->message : NULL, *part, "the message");
    assert_true(g_error_matches(error, RONDO_ERROR, RONDO_ERROR_UNAVAILABLE));
}

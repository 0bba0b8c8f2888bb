#pragma once

#include "tests/support/support.h"

/* @error says that the machine lacks something, in a message that holds each of the strings. */
#define assert_unavailable(error, ...)                                                             \
    check_unavailable(error, (const char *[]){ __VA_ARGS__, NULL })

void check_unavailable(const GError *error, const char *const *parts);

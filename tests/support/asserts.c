#include <math.h>
#include <string.h>

#include "base/error.h"
#include "tests/support/support.h"

G_GNUC_PRINTF(1, 0) static void print_case(const char *format, va_list args)
{
    print_error("ERROR: ");
    vprint_error(format, args);
}

void check_close(const char *file, int line, double got, double want, double tolerance,
                 const char *format, ...)
{
    if (fabs(got - want) <= tolerance * fabs(want))
        return;
    va_list args;
    va_start(args, format);
    print_case(format, args);
    va_end(args);
    print_error(": got %.9g, want %.9g within %g%%\n", got, want, 100 * tolerance);
    _fail(file, line);
}

void check_contains(const char *file, int line, const char *text, const char *part,
                    const char *format, ...)
{
    if (text != NULL && strstr(text, part) != NULL)
        return;
    va_list args;
    va_start(args, format);
    print_case(format, args);
    va_end(args);
    print_error(": \"%s\" is not in: %s\n", part, text ? text : "(nothing)");
    _fail(file, line);
}

void check_no_error(const char *file, int line, const GError *error, const char *format, ...)
{
    if (error == NULL)
        return;
    va_list args;
    va_start(args, format);
    print_case(format, args);
    va_end(args);
    print_error(": failed with: %s\n", error->message);
    _fail(file, line);
}

void check_refused(const char *file, int line, const GError *error, const char *part,
                   const char *format, ...)
{
    if (g_error_matches(error, RONDO_ERROR, RONDO_ERROR_INPUT) && strstr(error->message, part))
        return;
    va_list args;
    va_start(args, format);
    print_case(format, args);
    va_end(args);
    print_error(": want an input error with \"%s\", got: %s\n", part,
                error ? error->message : "success");
    _fail(file, line);
}

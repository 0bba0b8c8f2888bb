/* A text file that the build puts into the binary (cmake/Embed.cmake). */
#pragma once

typedef struct {
    const char *name; /* without folder or extension; NULL ends a list */
    const char *text;
} RondoEmbedded;

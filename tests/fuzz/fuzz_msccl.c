/* MSCCL schedules, through the reader and the checker. */
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const guint8 *bytes, gsize length)
{
    exercise_msccl((const char *)bytes, length);
    return 0;
}

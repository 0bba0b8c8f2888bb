/* NCCL's topology XML. */
#include "base/xml.h"
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const guint8 *bytes, gsize length)
{
    g_autofree char *text = g_strndup((const char *)bytes, length);
    if (rondo_xml_sniff(text))
        exercise_topology((const char *)bytes, length);
    return 0;
}

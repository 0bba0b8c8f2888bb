/* Topology files, and the resolution of their keys. */
#include "base/xml.h"
#include "tests/fuzz/exercise.h"
#include "topo_models/node.h"

int LLVMFuzzerTestOneInput(const guint8 *bytes, gsize length)
{
    g_autofree char *text = g_strndup((const char *)bytes, length);
    if (!rondo_xml_sniff(text) && !rondo_node_sniff_smi(text))
        exercise_topology((const char *)bytes, length);
    return 0;
}

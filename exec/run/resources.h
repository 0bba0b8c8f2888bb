/* The memory and descriptors that a job may use here. */
#pragma once

#include <glib.h>

/* Fails as unavailable unless what the kernel and this process's control groups have left holds
 * @ranks with buffers of @rank_bytes each. An allocation would succeed, and the kernel would then
 * kill whoever touched it. */
gboolean rondo_require_buffers(int ranks, gint64 rank_bytes, GError **error);

/* As far as the hard limit allows: a rank needs a descriptor for each peer, and more for TCP. */
void rondo_raise_descriptor_limit(void);

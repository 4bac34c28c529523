/* Whether the process can have more memory. Linux rarely refuses an allocation: it kills the
 * process later, when the pages are touched. So large work asks first. */
#pragma once

#include <glib.h>

/* Fails with WO_ERROR_NO_MEMORY unless so many more bytes fit the process's resource limits, its
 * control group and the machine. For a large request it reads several small files. */
gboolean wo_memory_require(guint64 bytes, GError **error);
/* Sets that error, and returns FALSE. */
gboolean wo_memory_fail(GError **error);

/* What the machine and the process's control groups have left, or G_MAXUINT64 if nothing tells.
 * `root` is "/" except in tests. */
guint64 wo_memory_available(const char *root);

/* For building a tree, whose size is known only at the end. Start with all zeros. */
typedef struct {
  gsize n_affordable;
  gboolean is_spent;
} WoNodeBudget;

/* Whether there is memory to add to so many nodes and finish them. If not, it stays spent. */
gboolean wo_node_budget_allows(WoNodeBudget *self, gsize n_nodes);

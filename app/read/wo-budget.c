#include "read/wo-budget.h"

#include "base/wo-error.h"
#include "base/wo-memory.h"
#include "base/wo-text.h"

#include <glib/gi18n.h>

/* Indented JSON with C++ stacks, the most redundant real form, packs about 1,000 to 1. */
#define FREE_UNPACKED ((guint64)256 * WO_MIB)
#define UNPACKED_PER_BYTE 10000
#define MAX_UNPACKED ((guint64)256 * WO_GIB)

/* An event takes about 50 bytes in a reader, and at least one in the best-packed file. */
#define FREE_MEMORY ((guint64)128 * WO_MIB)
#define MEMORY_PER_BYTE 256

#define CHECK_STEP ((guint64)8 * WO_MIB)
/* More than one buffer of input can turn into. */
#define HEADROOM ((guint64)48 * WO_MIB)

static gboolean fail_too_dense(GError **error)
{
  g_set_error(error, WO_ERROR, WO_ERROR_LIMIT,
              _("the file expands far more than any real snapshot does; if you trust it, unpack it "
                "first"));
  return FALSE;
}

gboolean wo_budget_count_unpacked(WoBudget *self, gsize bytes, GError **error)
{
  self->n_unpacked += bytes;
  if (self->n_unpacked > MAX_UNPACKED) {
    g_set_error(error, WO_ERROR, WO_ERROR_LIMIT, _("the file unpacks to more than %s"),
                wo_format_bytes(MAX_UNPACKED).text);
    return FALSE;
  }
  return self->n_unpacked <= FREE_UNPACKED + UNPACKED_PER_BYTE * self->n_stored ||
         fail_too_dense(error);
}

guint64 wo_budget_allowance(const WoBudget *self)
{
  return FREE_MEMORY + MEMORY_PER_BYTE * self->n_stored;
}

gboolean wo_budget_allows(const WoBudget *self, guint64 bytes, GError **error)
{
  return bytes <= wo_budget_allowance(self) || fail_too_dense(error);
}

gboolean wo_budget_hold(WoBudget *self, guint64 bytes, GError **error)
{
  if (!wo_budget_allows(self, bytes, error))
    return FALSE;
  if (bytes < MAX(self->next_check, CHECK_STEP))
    return TRUE;
  self->next_check = bytes + MAX(bytes / 8, CHECK_STEP);
  /* Before the next check, any one of the reader's tables may double. */
  return wo_memory_require(self->next_check + HEADROOM, error);
}

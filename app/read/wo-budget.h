/* What reading one file may cost. Compression lets a few bytes stand for gigabytes, so the work and
 * the memory allowed grow with the bytes of the file itself. */
#pragma once

#include <gio/gio.h>

/* All zeros is a fresh budget. */
typedef struct {
  GCancellable *cancellable;
  guint64 n_stored;   /* bytes read of the file itself */
  guint64 n_unpacked; /* bytes that came out of its wrappers */
  guint64 next_check; /* the memory in use at which to ask the system again */
} WoBudget;

gboolean wo_budget_count_unpacked(WoBudget *self, gsize bytes, GError **error);
/* The most memory that a reader may hold at this point of the file. */
guint64 wo_budget_allowance(const WoBudget *self);
gboolean wo_budget_allows(const WoBudget *self, guint64 bytes, GError **error);
/* A reader calls this with all the bytes it holds, at least once for each buffer of input. It fails
 * past the allowance, and when the system has too little memory left for the next stretch. */
gboolean wo_budget_hold(WoBudget *self, guint64 bytes, GError **error);

/* Runs a job for a few steps while recording it, with its output kept aside, and leaves neither a
 * process nor a file behind. */
#pragma once

#include <gio/gio.h>

typedef struct {
  gint64 n_steps;
  gint64 timeout_seconds;
  GCancellable *cancellable;
} WoShortRunOptions;

typedef enum {
  WO_SHORT_RUN_FINISHED, /* by itself, before it had made those steps */
  WO_SHORT_RUN_STEPPED,
  WO_SHORT_RUN_SETTLED, /* it has no optimizer, and its loop had stopped needing more */
  WO_SHORT_RUN_TIMED_OUT,
} WoShortRunEnd;

typedef struct {
  WoShortRunEnd end;
  int status;           /* as from waitpid(); of no account unless it finished */
  GPtrArray *snapshots; /* a WoSnapshot for each process, by rank */
  GStrv output;         /* the last lines, as bytes */
} WoShortRun;

/* Fails if the job cannot be started or its recordings cannot be read. Clear `self` either way. */
gboolean wo_short_run(WoShortRun *self, char **command, const WoShortRunOptions *options,
                      GError **error);
void wo_short_run_clear(WoShortRun *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoShortRun, wo_short_run_clear)

/* Background work for one owner, where the latest request wins. Starting a job cancels the one
 * before it, and the owner never hears of a cancelled job.
 *
 * A job is one struct with the request and room for the result. It holds references to scenes and
 * other plain data, and never a widget. Call all of this on the main thread. */
#pragma once

#include <gio/gio.h>

/* Zeroed, it is idle. Its owner embeds it, and must cancel it before going away. */
typedef struct {
  GCancellable *cancellable; /* of the latest job, until that is done */
} WoWorker;

typedef struct {
  /* On another thread, unless the job was cancelled before its turn. A cancelled job may still be
   * running when the next starts. */
  void (*run)(gpointer job, GCancellable *cancellable, GError **error);
  /* On the main thread, with the worker idle again. It may steal from the job, start another, or
   * free the owner. `error` is what `run` set, or NULL. */
  void (*done)(gpointer owner, gpointer job, const GError *error);
  /* On the main thread, for every job, once its thread has finished with it. */
  GDestroyNotify free;
} WoWorkerFuncs;

/* Takes the job over. `funcs` must be static. */
void wo_worker_start(WoWorker *self, const WoWorkerFuncs *funcs, gpointer job, gpointer owner);
/* Returns at once. */
void wo_worker_cancel(WoWorker *self);
/* Whether the owner has yet to hear of the latest job. */
gboolean wo_worker_is_busy(const WoWorker *self);

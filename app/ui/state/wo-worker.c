#include "ui/state/wo-worker.h"

typedef struct {
  const WoWorkerFuncs *funcs;
  gpointer job;
  GError *error;
  /* After a cancellation these two may be gone. */
  WoWorker *worker;
  gpointer owner;
} Request;

static void run_request(GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  Request *request = data;
  if (!g_cancellable_is_cancelled(cancellable))
    request->funcs->run(request->job, cancellable, &request->error);
  g_task_return_boolean(task, TRUE);
}

/* The task frees nothing itself, since either thread may be the last to drop it. */
static void finish_request(GObject *source, GAsyncResult *task, gpointer data)
{
  g_autofree Request *request = data;
  g_autoptr(GError) error = request->error;
  if (!g_cancellable_is_cancelled(g_task_get_cancellable(G_TASK(task)))) {
    g_clear_object(&request->worker->cancellable);
    request->funcs->done(request->owner, request->job, error);
  }
  request->funcs->free(request->job);
}

void wo_worker_start(WoWorker *self, const WoWorkerFuncs *funcs, gpointer job, gpointer owner)
{
  wo_worker_cancel(self);
  self->cancellable = g_cancellable_new();
  Request *request = g_new(Request, 1);
  *request = (Request){.funcs = funcs, .job = job, .worker = self, .owner = owner};

  g_autoptr(GTask) task = g_task_new(NULL, self->cancellable, finish_request, request);
  g_task_set_task_data(task, request, NULL);
  g_task_run_in_thread(task, run_request);
}

void wo_worker_cancel(WoWorker *self)
{
  g_cancellable_cancel(self->cancellable);
  g_clear_object(&self->cancellable);
}

gboolean wo_worker_is_busy(const WoWorker *self)
{
  return self->cancellable != NULL;
}

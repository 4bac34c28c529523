#include "ui/state/wo-cursor-query.h"

#include "ui/state/wo-worker.h"

#include <string.h>

struct _WoCursorQuery {
  GObject parent_instance;
  GtkWidget *widget;
  WoSession *session;
  const WoCursorQueryFuncs *funcs;
  WoWorker worker;
  WoQuestionOptions options;
  /* With a reference to the mask, so that no other can take its address. */
  WoQuestion answered; /* its scene is NULL until the session's scene has had an answer */
};

typedef struct {
  const WoCursorQueryFuncs *funcs;
  WoQuestion question; /* with a reference to the scene and the mask */
  gpointer answer;
} Job;

G_DEFINE_FINAL_TYPE(WoCursorQuery, wo_cursor_query, G_TYPE_OBJECT)

static void free_job(gpointer data)
{
  Job *job = data;
  g_clear_pointer(&job->answer, job->funcs->free);
  wo_scene_unref(job->question.scene);
  g_clear_pointer(&job->question.mask, g_bytes_unref);
  g_free(job);
}

static WoQuestion current_question(WoCursorQuery *self)
{
  const WoViewState *state = wo_session_state(self->session);
  GBytes *masks[] = {
      [WO_MASK_FILTER] = state->filter, [WO_MASK_HIGHLIGHT] = state->style.highlight};
  return (WoQuestion){
      .scene = state->scene,
      .moment = state->cursor,
      .color_by = state->style.color_by,
      .is_first = self->answered.scene == NULL,
      .period = state->period,
      .mask = masks[self->funcs->mask],
      .options = self->options,
  };
}

gboolean wo_cursor_query_is_current(WoCursorQuery *self)
{
  WoQuestion current = current_question(self);
  return self->answered.scene == current.scene && self->answered.moment == current.moment &&
         self->answered.color_by == current.color_by &&
         self->answered.period.first == current.period.first &&
         self->answered.period.last == current.period.last && self->answered.mask == current.mask &&
         memcmp(&self->answered.options, &current.options, sizeof current.options) == 0;
}

static void deliver(WoCursorQuery *self, const WoQuestion *question, gpointer answer)
{
  g_autoptr(GBytes) old_mask = self->answered.mask;
  self->answered = *question;
  if (question->mask != NULL)
    g_bytes_ref(question->mask);
  self->funcs->take(self->widget, answer);
}

void wo_cursor_query_catch_up(WoCursorQuery *self)
{
  if (wo_cursor_query_is_current(self))
    return;
  wo_worker_cancel(&self->worker);
  WoQuestion question = current_question(self);
  deliver(self, &question, self->funcs->answer(&question));
}

static void run_job(gpointer data, GCancellable *cancellable, GError **error)
{
  Job *job = data;
  job->answer = job->funcs->answer(&job->question);
}

static void ask_if_behind(WoCursorQuery *self);

static void on_answered(gpointer self, gpointer data, const GError *error)
{
  Job *job = data;
  deliver(self, &job->question, g_steal_pointer(&job->answer));
  ask_if_behind(self);
}

static void ask_if_behind(WoCursorQuery *self)
{
  static const WoWorkerFuncs funcs = {run_job, on_answered, free_job};
  if (wo_worker_is_busy(&self->worker) || !gtk_widget_get_mapped(self->widget) ||
      wo_cursor_query_is_current(self))
    return;
  Job *job = g_new(Job, 1);
  *job = (Job){self->funcs, current_question(self)};
  wo_scene_ref(job->question.scene);
  if (job->question.mask != NULL)
    g_bytes_ref(job->question.mask);
  wo_worker_start(&self->worker, &funcs, job, self);
}

void wo_cursor_query_set_options(WoCursorQuery *self, WoQuestionOptions options)
{
  self->options = options;
  ask_if_behind(self);
}

/* After every observer has let go of the old scene. */
static void catch_up_if_urgent(WoCursorQuery *self, WoChanges changes)
{
  if ((changes & WO_CHANGED_SCENE) && gtk_widget_get_mapped(self->widget) &&
      wo_view_state_is_urgent(wo_session_state(self->session)))
    wo_cursor_query_catch_up(self);
}

static void on_changed(gpointer cursor_query, WoChanges changes)
{
  WoCursorQuery *self = cursor_query;
  if (changes & WO_CHANGED_SCENE) {
    wo_worker_cancel(&self->worker);
    self->answered.scene = NULL;
    if (wo_view_state_is_urgent(wo_session_state(self->session)) &&
        gtk_widget_get_mapped(self->widget))
      return;
  }
  ask_if_behind(self);
}

static void wo_cursor_query_finalize(GObject *object)
{
  WoCursorQuery *self = WO_CURSOR_QUERY(object);
  wo_worker_cancel(&self->worker);
  g_clear_pointer(&self->answered.mask, g_bytes_unref);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_cursor_query_parent_class)->finalize(object);
}

static void wo_cursor_query_class_init(WoCursorQueryClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_cursor_query_finalize;
}

static void wo_cursor_query_init(WoCursorQuery *self)
{
}

WoCursorQuery *wo_cursor_query_new(GtkWidget *widget, WoSession *session,
                                   const WoCursorQueryFuncs *funcs)
{
  WoCursorQuery *self = g_object_new(WO_TYPE_CURSOR_QUERY, NULL);
  self->widget = widget;
  self->session = g_object_ref(session);
  self->funcs = funcs;
  g_signal_connect_object(widget, "map", G_CALLBACK(ask_if_behind), self,
                          G_CONNECT_SWAPPED | G_CONNECT_AFTER);
  g_signal_connect_object(session, "changed", G_CALLBACK(catch_up_if_urgent), self,
                          G_CONNECT_SWAPPED | G_CONNECT_AFTER);
  wo_session_observe(session, self, on_changed);
  return self;
}

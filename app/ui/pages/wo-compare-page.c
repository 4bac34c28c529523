#include "ui/pages/wo-compare-page.h"

#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "explain/wo-warnings.h"
#include "ui/pages/wo-run-picker.h"
#include "ui/plots/wo-diff-view.h"
#include "ui/state/wo-compare-job.h"
#include "ui/state/wo-worker.h"
#include "ui/widgets/wo-moment-picker.h"
#include "ui/widgets/wo-table.h"

#include <glib/gi18n.h>

struct _WoComparePage {
  AdwBin parent_instance;
  WoSession *session;
  WoWorker worker;
  WoCompareJob shown;
  guint32 chosen_row; /* of the shown diff, or WO_NONE */
  GBytes *own_highlight;
  gboolean has_chosen_moments; /* else they follow the period, or the run */
  gboolean is_outdated;
  gboolean shows_trace_when_done;
  GArray *attributes;   /* a WoAttributeId for each row of `grouping` */
  const WoTheme *theme; /* of the table's bars */

  WoRunPicker *run_picker;
  WoMomentPicker *pickers[WO_N_SIDES];
  WoDiffView *view;
  WoTable *table;

  GtkBox *side_a;
  GtkBox *side_b;
  GtkDropDown *grouping;
  GtkLabel *headline;
  GtkLabel *notes;
  GtkPaned *paned;
  AdwBin *table_slot;
};

G_DEFINE_FINAL_TYPE(WoComparePage, wo_compare_page, ADW_TYPE_BIN)

static void run_job(gpointer job, GCancellable *cancellable, GError **error)
{
  wo_compare_job_run(job);
}

static void free_job(gpointer job)
{
  wo_compare_job_clear(job);
  g_free(job);
}

/* The result */

static void add_row(WoComparePage *self, guint32 position)
{
  const WoDiff *diff = self->shown.diff;
  const WoDiffRow *row = &diff->rows.data[position];
  g_autofree char *label =
      wo_describe_key(diff->facts[row->side], diff->attribute, row->keys[row->side]);
  g_autofree char *path =
      row->site != NULL && row->site->file != NULL ? wo_text_printable(row->site->file) : NULL;
  WoLabel before = wo_format_bytes(row->bytes[WO_SIDE_A]);
  WoLabel after = wo_format_bytes(row->bytes[WO_SIDE_B]);
  WoLabel change = wo_format_change(row->change);
  gint64 largest_change = MAX(ABS(diff->rows.data[0].change), 1);
  g_autofree char *counts = g_strdup_printf("%s → %s", wo_format_count(row->counts[WO_SIDE_A]).text,
                                            wo_format_count(row->counts[WO_SIDE_B]).text);

  const char *code = self->shown.code != NULL ? self->shown.code->pdata[position] : NULL;
  guint32 slot = self->shown.slots.data[position];

  WoTableRow cells = {
      .id = position,
      .color = wo_side_color(self->theme, row->change > 0 ? WO_SIDE_B : WO_SIDE_A),
      .has_dot = slot != WO_NONE,
      .dot_color = slot != WO_NONE ? wo_theme_slot(self->theme, slot) : 0,
      .tooltip = path,
      .cells = {{label},
                {change.text, (double)row->change / (double)largest_change},
                {before.text, (double)row->bytes[WO_SIDE_A]},
                {after.text, (double)row->bytes[WO_SIDE_B]},
                {counts, (double)row->counts[WO_SIDE_B] - row->counts[WO_SIDE_A]},
                {code != NULL ? code : ""}},
  };
  wo_table_add(self->table, &cells);
}

static void fill_table(WoComparePage *self)
{
  for (guint32 i = 0; i < self->shown.diff->rows.len; i++)
    add_row(self, i);
  wo_table_commit(self->table);
  wo_table_select(self->table, self->chosen_row);
}

static void on_row_chosen(WoComparePage *self, guint row);
static void on_row_activated(WoComparePage *self, guint row);

static void replace_table(WoComparePage *self)
{
  const WoDiff *diff = self->shown.diff;
  const WoTableColumn columns[] = {
      {wo_attribute_label(diff->facts[WO_SIDE_B], diff->attribute), WO_COLUMN_GROUP},
      {_("Change"), WO_COLUMN_BAR},
      {"A", WO_COLUMN_NUMBER},
      {"B", WO_COLUMN_NUMBER},
      {_("Blocks"), WO_COLUMN_NUMBER},
      {_("Code"), WO_COLUMN_TEXT},
  };
  guint n_columns = G_N_ELEMENTS(columns) - (self->shown.code == NULL);
  self->table = wo_table_new(_("What changed from A to B"), columns, n_columns);
  g_signal_connect_swapped(self->table, "row-chosen", G_CALLBACK(on_row_chosen), self);
  g_signal_connect_swapped(self->table, "row-activated", G_CALLBACK(on_row_activated), self);
  adw_bin_set_child(self->table_slot, GTK_WIDGET(self->table));
}

static void add_warnings(GPtrArray *notes, const WoDevice *device, const char *side)
{
  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(device->snapshot, device);
  for (guint i = 0; i < warnings->len; i++) {
    const WoWarning *warning = warnings->pdata[i];
    g_ptr_array_add(notes, g_strdup_printf(_("Warning for %s: %s"), side, warning->headline));
  }
}

/* The tab itself warns of its own run. */
static void show_notes(WoComparePage *self, const WoDiff *diff)
{
  g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
  const WoDevice *a = diff->devices[WO_SIDE_A];
  const WoDevice *b = diff->devices[WO_SIDE_B];
  if (a->kind != b->kind || a->index != b->index)
    g_ptr_array_add(notes, g_strdup_printf(_("A is on %s, and B on %s."), wo_device_label(a).text,
                                           wo_device_label(b).text));
  if (!wo_diff_is_of_one_run(diff)) {
    add_warnings(notes, a, "A");
    add_warnings(notes, b, "B");
  } else if (b->events.len == 0) {
    g_ptr_array_add(notes, g_strdup(_("This snapshot has no trace, and so only one moment. Choose "
                                      "another tab or a file as A.")));
  }
  gtk_widget_set_visible(GTK_WIDGET(self->notes), notes->len > 0);
  g_ptr_array_add(notes, NULL);
  g_autofree char *text = g_strjoinv("\n", (char **)notes->pdata);
  gtk_label_set_text(self->notes, text);
}

static void highlight_chosen_row(WoComparePage *self)
{
  const WoViewState *state = wo_session_state(self->session);
  g_autoptr(GBytes) old_highlight = g_steal_pointer(&self->own_highlight);
  if (self->shown.blocks.len == 0) {
    if (old_highlight != NULL)
      wo_session_set_highlight(self->session, NULL, NULL);
    return;
  }
  const WoDiff *diff = self->shown.diff;
  const WoDiffRow *row = &diff->rows.data[self->chosen_row];
  g_autofree char *name =
      wo_describe_key(diff->facts[row->side], diff->attribute, row->keys[row->side]);
  wo_session_highlight_allocations(self->session, &self->shown.blocks, name);
  self->own_highlight = g_bytes_ref(state->style.highlight);
}

/* At the moment that has more of the row's blocks. */
static void show_in_trace(WoComparePage *self)
{
  if (self->shown.blocks.len == 0)
    return;
  const WoDiff *diff = self->shown.diff;
  gboolean is_at_a = wo_diff_is_of_one_run(diff) && diff->rows.data[self->chosen_row].change < 0;
  wo_session_select(self->session, WO_NO_SELECTION, diff->moments[is_at_a ? WO_SIDE_A : WO_SIDE_B]);
  gtk_widget_activate_action(GTK_WIDGET(self), "view.page", "s", "trace");
}

static void on_compared(gpointer page, gpointer job, const GError *error)
{
  WoComparePage *self = page;
  /* What was shown goes with the job. */
  WoCompareJob *old = job;
  WoCompareJob result = *old;
  *old = self->shown;
  self->shown = result;
  self->chosen_row = result.row;

  if (self->table == NULL || old->attribute != result.attribute ||
      (old->code == NULL) != (result.code == NULL))
    replace_table(self);
  if (wo_compare_job_has_same_rows(old, &result))
    wo_table_select(self->table, result.row);
  else
    fill_table(self);
  g_autofree char *headline = wo_describe_diff(result.diff);
  gtk_label_set_text(self->headline, headline);
  show_notes(self, result.diff);
  wo_diff_view_set_plot(self->view, g_steal_pointer(&self->shown.plot));
  highlight_chosen_row(self);

  gboolean shows_trace = self->shows_trace_when_done;
  self->shows_trace_when_done = FALSE;
  if (shows_trace)
    show_in_trace(self);
}

/* The choices */

static WoScene *scene_of(WoComparePage *self, WoSide side)
{
  WoScene *other = side == WO_SIDE_A ? wo_run_picker_get_scene(self->run_picker) : NULL;
  return other != NULL ? other : wo_session_state(self->session)->scene;
}

static void suggest_moments(WoComparePage *self, WoMomentName *names)
{
  const WoViewState *state = wo_session_state(self->session);
  const WoFacts *facts = wo_scene_get_facts(state->scene);
  if (scene_of(self, WO_SIDE_A) != state->scene) {
    names[WO_SIDE_A] = names[WO_SIDE_B] = (WoMomentName){WO_MOMENT_PEAK};
  } else if (wo_view_state_has_period(state)) {
    names[WO_SIDE_A] = wo_moment_name_of(facts, state->period.first);
    names[WO_SIDE_B] = wo_moment_name_of(facts, state->period.last);
  } else {
    wo_moment_names_suggest(facts, &names[WO_SIDE_A], &names[WO_SIDE_B]);
  }
}

static void update_pickers(WoComparePage *self)
{
  WoMomentName names[WO_N_SIDES] = {wo_moment_picker_get_name(self->pickers[WO_SIDE_A]),
                                    wo_moment_picker_get_name(self->pickers[WO_SIDE_B])};
  if (!self->has_chosen_moments)
    suggest_moments(self, names);
  for (WoSide side = 0; side < WO_N_SIDES; side++)
    wo_moment_picker_set(self->pickers[side], scene_of(self, side), names[side]);
}

/* So that a hidden page does not keep a file's earlier contents in memory. */
static void drop_old_scenes(WoComparePage *self)
{
  if (self->shown.scenes[WO_SIDE_A] == scene_of(self, WO_SIDE_A) &&
      self->shown.scenes[WO_SIDE_B] == scene_of(self, WO_SIDE_B))
    return;
  wo_compare_job_clear(&self->shown);
  self->chosen_row = WO_NONE;
  self->table = NULL;
  adw_bin_set_child(self->table_slot, NULL);
  wo_diff_view_set_plot(self->view, NULL);
  gtk_label_set_text(self->headline, "");
}

static void refresh(WoComparePage *self)
{
  static const WoWorkerFuncs funcs = {run_job, on_compared, free_job};
  wo_worker_cancel(&self->worker);
  self->is_outdated = !gtk_widget_get_mapped(GTK_WIDGET(self));
  update_pickers(self);
  if (self->is_outdated) {
    drop_old_scenes(self);
    return;
  }

  WoCompareJob *job = g_new0(WoCompareJob, 1);
  for (WoSide side = 0; side < WO_N_SIDES; side++) {
    job->scenes[side] = wo_scene_ref(scene_of(self, side));
    job->moments[side] = wo_moment_picker_get_moment(self->pickers[side]);
  }
  job->sources = wo_source_files_ref(wo_session_state(self->session)->sources);
  job->attribute =
      g_array_index(self->attributes, WoAttributeId, gtk_drop_down_get_selected(self->grouping));
  job->has_group = self->chosen_row != WO_NONE && wo_compare_job_has_same_groups(job, &self->shown);
  if (job->has_group)
    job->group = self->shown.diff->rows.data[self->chosen_row];
  wo_worker_start(&self->worker, &funcs, job, self);
}

static void on_moment_chosen(WoComparePage *self)
{
  self->has_chosen_moments = TRUE;
  refresh(self);
}

static void on_step_chosen(WoComparePage *self, WoSide side, gint64 number)
{
  wo_moment_picker_set(self->pickers[side], scene_of(self, side),
                       (WoMomentName){WO_MOMENT_STEP, (guint64)number});
  on_moment_chosen(self);
}

static void on_run_changed(WoComparePage *self, gboolean is_another_run)
{
  if (is_another_run)
    self->has_chosen_moments = FALSE;
  refresh(self);
}

static void on_row_chosen(WoComparePage *self, guint row)
{
  wo_session_set_following(self->session, FALSE);
  self->chosen_row = row;
  refresh(self);
}

static void on_row_activated(WoComparePage *self, guint row)
{
  self->shows_trace_when_done = TRUE;
  on_row_chosen(self, row);
}

void wo_compare_page_open(WoComparePage *self, GFile *other)
{
  wo_run_picker_open(self->run_picker, other);
}

static void on_changed(gpointer page, WoChanges changes)
{
  WoComparePage *self = page;
  const WoViewState *state = wo_session_state(self->session);
  if (state->style.theme != self->theme) {
    self->theme = state->style.theme;
    if (self->table != NULL)
      fill_table(self);
  }

  gboolean has_lost_highlight =
      self->own_highlight != NULL && self->own_highlight != state->style.highlight;
  if (has_lost_highlight) {
    g_clear_pointer(&self->own_highlight, g_bytes_unref);
    self->chosen_row = WO_NONE;
  }
  gboolean has_new_period = (changes & WO_CHANGED_PERIOD) && wo_view_state_has_period(state) &&
                            scene_of(self, WO_SIDE_A) == state->scene;
  if (has_new_period)
    self->has_chosen_moments = FALSE;
  if (has_lost_highlight || (changes & (WO_CHANGED_SCENE | WO_CHANGED_PERIOD | WO_CHANGED_SOURCES)))
    refresh(self);
}

static void on_mapped(WoComparePage *self)
{
  if (self->is_outdated)
    refresh(self);
}

static void wo_compare_page_dispose(GObject *object)
{
  WoComparePage *self = WO_COMPARE_PAGE(object);
  wo_worker_cancel(&self->worker);
  wo_compare_job_clear(&self->shown);
  g_clear_pointer(&self->own_highlight, g_bytes_unref);
  g_clear_pointer(&self->attributes, g_array_unref);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_compare_page_parent_class)->dispose(object);
}

static void wo_compare_page_class_init(WoComparePageClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wo_compare_page_dispose;
  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-compare-page.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, side_a);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, side_b);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, grouping);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, headline);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, notes);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, paned);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, table_slot);
}

static void offer_groupings(WoComparePage *self)
{
  g_autoptr(GtkStringList) labels = gtk_string_list_new(NULL);
  self->attributes = g_array_new(FALSE, FALSE, sizeof(WoAttributeId));
  for (WoAttributeId id = 0; id < WO_N_ATTRIBUTES; id++) {
    if (wo_attributes[id].uses & WO_USE_GROUP) {
      g_array_append_val(self->attributes, id);
      gtk_string_list_append(labels, _(wo_attributes[id].label));
    }
  }
  gtk_drop_down_set_model(self->grouping, G_LIST_MODEL(labels));
  g_signal_connect_swapped(self->grouping, "notify::selected", G_CALLBACK(refresh), self);
}

static void add_picker(WoComparePage *self, WoSide side, GtkBox *box, const char *name)
{
  self->pickers[side] = wo_moment_picker_new(name);
  g_signal_connect_swapped(self->pickers[side], "changed", G_CALLBACK(on_moment_chosen), self);
  gtk_box_append(box, GTK_WIDGET(self->pickers[side]));
}

static void wo_compare_page_init(WoComparePage *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  self->chosen_row = WO_NONE;
  offer_groupings(self);
  g_signal_connect_after(self, "map", G_CALLBACK(on_mapped), NULL);
}

GtkWidget *wo_compare_page_new(WoSession *session, GFile *file)
{
  WoComparePage *self = g_object_new(WO_TYPE_COMPARE_PAGE, NULL);
  self->session = g_object_ref(session);
  self->run_picker = wo_run_picker_new(session, file);
  g_signal_connect_swapped(self->run_picker, "changed", G_CALLBACK(on_run_changed), self);
  gtk_box_append(self->side_a, GTK_WIDGET(self->run_picker));
  add_picker(self, WO_SIDE_A, self->side_a, _("Moment A"));
  add_picker(self, WO_SIDE_B, self->side_b, _("Moment B"));

  self->view = wo_diff_view_new(session);
  g_signal_connect_swapped(self->view, "step-chosen", G_CALLBACK(on_step_chosen), self);
  gtk_paned_set_start_child(self->paned, GTK_WIDGET(self->view));
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}

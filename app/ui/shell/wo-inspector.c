#include "ui/shell/wo-inspector.h"

#include "ui/widgets/wo-stack-view.h"

#include <glib/gi18n.h>

/* Building the rows takes a few milliseconds, so it waits out a moving pointer or a held key. */
#define HOVER_DELAY_MS 150
#define UPDATE_DELAY_MS 30

struct _WoInspector {
  AdwBin parent_instance;
  WoSession *session;
  GtkBox *content;
  gboolean previews_hover;
  guint update_source;

  WoScene *scene; /* that the inspection borrows from */
  WoInspection *inspection;
  WoSelection subject;
  WoMoment moment;
};

G_DEFINE_FINAL_TYPE(WoInspector, wo_inspector, ADW_TYPE_BIN)

static gboolean is_something(WoSelection selection)
{
  return selection.allocation != WO_NONE || selection.segment != WO_NONE;
}

static WoInspection *inspect(const WoViewState *state, WoSelection subject)
{
  const WoFacts *facts = wo_scene_get_facts(state->scene);
  if (subject.segment != WO_NONE)
    return wo_inspect_segment(facts, subject.segment);
  if (subject.allocation == WO_NONE)
    return wo_inspect_moment(facts, state->cursor);
  return wo_inspect_allocation(facts, subject.allocation);
}

void wo_inspector_copy(WoInspector *self)
{
  const WoViewState *state = wo_session_state(self->session);
  g_autoptr(WoInspection) inspection = inspect(state, state->selection);
  g_autofree char *text = wo_inspection_to_text(inspection);
  gdk_clipboard_set_text(gtk_widget_get_clipboard(GTK_WIDGET(self)), text);
  wo_widget_toast(GTK_WIDGET(self), _("Details copied"));
}

static GtkWidget *make_heading(WoInspector *self)
{
  GtkWidget *titles = gtk_box_new(GTK_ORIENTATION_VERTICAL, 2);
  gtk_widget_set_hexpand(titles, TRUE);
  gtk_box_append(GTK_BOX(titles), wo_paragraph_new(self->inspection->title, "title-4"));
  gtk_box_append(GTK_BOX(titles), wo_paragraph_new(self->inspection->subtitle, "dim-label"));

  GtkWidget *copy = wo_icon_button_new("edit-copy-symbolic", _("Copy Details"));
  gtk_widget_set_valign(copy, GTK_ALIGN_START);
  gtk_actionable_set_action_name(GTK_ACTIONABLE(copy), "view.copy-details");

  GtkWidget *heading = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 6);
  gtk_box_append(GTK_BOX(heading), titles);
  gtk_box_append(GTK_BOX(heading), copy);
  return heading;
}

static GtkWidget *make_facts(const WoInspection *inspection)
{
  GtkGrid *grid = g_object_new(GTK_TYPE_GRID, "column-spacing", 10, "row-spacing", 3, NULL);
  gtk_widget_add_css_class(GTK_WIDGET(grid), "facts");
  for (gsize i = 0; i < inspection->facts.len; i++) {
    GtkWidget *label = wo_label_new(inspection->facts.data[i].label, "dim-label");
    GtkWidget *value = wo_paragraph_new(inspection->facts.data[i].value, "numeric");
    gtk_widget_set_valign(label, GTK_ALIGN_START);
    gtk_widget_set_hexpand(value, TRUE);
    gtk_grid_attach(grid, label, 0, (int)i, 1, 1);
    gtk_grid_attach(grid, value, 1, (int)i, 1, 1);
  }
  return GTK_WIDGET(grid);
}

static void clear(WoInspector *self)
{
  wo_box_remove_all(self->content);
  g_clear_pointer(&self->inspection, wo_inspection_free);
  g_clear_pointer(&self->scene, wo_scene_unref);
}

static void show_subject(WoInspector *self, WoSelection subject)
{
  const WoViewState *state = wo_session_state(self->session);
  clear(self);
  self->scene = wo_scene_ref(state->scene);
  self->subject = subject;
  self->moment = state->cursor;
  self->inspection = inspect(state, subject);

  gtk_box_append(self->content, make_heading(self));
  gtk_box_append(self->content, make_facts(self->inspection));
  for (gsize i = 0; i < self->inspection->stacks.len; i++) {
    const WoInspectedStack *stack = &self->inspection->stacks.data[i];
    gtk_box_append(self->content, wo_label_new(stack->title, "heading section"));
    gtk_box_append(self->content, wo_stack_view_new(stack, state->sources));
  }
  if (!is_something(subject))
    gtk_box_append(self->content,
                   wo_paragraph_new(_("Click a block in a plot to see where it comes from."),
                                    "dim-label caption section"));
}

static gboolean update(gpointer inspector)
{
  WoInspector *self = inspector;
  const WoViewState *state = wo_session_state(self->session);
  self->update_source = 0;

  WoSelection subject =
      !is_something(state->selection) && self->previews_hover ? state->hover : state->selection;
  gboolean is_shown = self->scene == state->scene &&
                      subject.allocation == self->subject.allocation &&
                      subject.segment == self->subject.segment &&
                      (is_something(subject) || self->moment == state->cursor);
  if (!is_shown && !state->is_following && gtk_widget_get_mapped(GTK_WIDGET(self)))
    show_subject(self, subject);
  return G_SOURCE_REMOVE;
}

/* The latest event changes far too fast to be read. */
static void show_following(WoInspector *self)
{
  g_clear_handle_id(&self->update_source, g_source_remove);
  clear(self);
  gtk_box_append(self->content,
                 wo_paragraph_new(_("Click a block to pause the view and see where it comes from."),
                                  "dim-label caption section"));
}

static void on_changed(gpointer inspector, WoChanges changes)
{
  WoInspector *self = inspector;
  if (wo_session_state(self->session)->is_following) {
    if (changes & WO_CHANGED_FOLLOWING)
      show_following(self);
    return;
  }
  if (changes & (WO_CHANGED_SCENE | WO_CHANGED_SOURCES))
    clear(self);
  if (!(changes & (WO_CHANGED_CURSOR | WO_CHANGED_SELECTION | WO_CHANGED_HOVER |
                   WO_CHANGED_SOURCES | WO_CHANGED_FOLLOWING)))
    return;
  g_clear_handle_id(&self->update_source, g_source_remove);
  self->update_source =
      g_timeout_add(changes == WO_CHANGED_HOVER ? HOVER_DELAY_MS : UPDATE_DELAY_MS, update, self);
}

static void on_map(WoInspector *self)
{
  on_changed(self, WO_CHANGED_SELECTION);
}

void wo_inspector_set_previews_hover(WoInspector *self, gboolean previews_hover)
{
  self->previews_hover = previews_hover;
}

static void wo_inspector_dispose(GObject *object)
{
  WoInspector *self = WO_INSPECTOR(object);
  g_clear_handle_id(&self->update_source, g_source_remove);
  if (self->session != NULL) {
    g_signal_handlers_disconnect_by_data(self->session, self);
    clear(self);
  }
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_inspector_parent_class)->dispose(object);
}

static void wo_inspector_class_init(WoInspectorClass *klass)
{
  G_OBJECT_CLASS(klass)->dispose = wo_inspector_dispose;
}

static void wo_inspector_init(WoInspector *self)
{
  self->previews_hover = TRUE;
  self->content = GTK_BOX(gtk_box_new(GTK_ORIENTATION_VERTICAL, 8));
  gtk_widget_add_css_class(GTK_WIDGET(self->content), "inspector");
  adw_bin_set_child(ADW_BIN(self), g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->content,
                                                "hscrollbar-policy", GTK_POLICY_NEVER,
                                                "width-request", 310, NULL));
  wo_widget_set_accessible_name(GTK_WIDGET(self), _("Inspector"));
  g_signal_connect(self, "map", G_CALLBACK(on_map), NULL);
}

GtkWidget *wo_inspector_new(WoSession *session)
{
  WoInspector *self = g_object_new(WO_TYPE_INSPECTOR, NULL);
  self->session = g_object_ref(session);
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}

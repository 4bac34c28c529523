#include "ui/shell/wo-search-bar.h"

#include "explain/wo-labels.h"
#include "explain/wo-search-account.h"
#include "ui/state/wo-worker.h"

#include <glib/gi18n.h>

struct _WoSearchBar {
  AdwBin parent_instance;
  WoSession *session;
  GtkSearchBar *bar;
  GtkWidget *entry;
  GtkWidget *status;
  GtkWidget *steps;
  WoWorker worker;
  WoMatches *matches;
  gboolean step_when_found; /* Enter came before the result */
};

typedef struct {
  WoScene *scene;
  char *text;
  WoMatches *matches; /* the result */
} Query;

G_DEFINE_FINAL_TYPE(WoSearchBar, wo_search_bar, ADW_TYPE_BIN)

static void free_query(gpointer data)
{
  Query *query = data;
  wo_scene_unref(query->scene);
  g_free(query->text);
  g_clear_pointer(&query->matches, wo_matches_free);
  g_free(query);
}

static gboolean has_bad_term(WoSearchBar *self)
{
  return self->matches != NULL && self->matches->bad_term != NULL;
}

static char *describe_matches(WoSearchBar *self)
{
  const WoViewState *state = wo_session_state(self->session);
  if (self->matches == NULL)
    return g_strdup("");
  if (has_bad_term(self))
    return wo_describe_bad_term(wo_scene_get_facts(state->scene), self->matches->bad_term);
  return wo_describe_matches(state->device, self->matches, state->cursor,
                             state->selection.allocation);
}

static void update_status(WoSearchBar *self)
{
  g_autofree char *status = describe_matches(self);
  gtk_label_set_text(GTK_LABEL(self->status), status);
  gtk_widget_set_css_classes(
      self->status, (const char *[]){has_bad_term(self) ? "error" : "dim-label", "numeric", NULL});
  gtk_widget_set_sensitive(self->steps, self->matches != NULL && self->matches->count > 0);
}

/* A term is bad for most of the time that it is being typed, so the views keep the last search. */
static void show_matches(WoSearchBar *self)
{
  g_autofree char *name =
      g_strdup_printf(_("“%s”"), gtk_editable_get_text(GTK_EDITABLE(self->entry)));
  if (!has_bad_term(self))
    wo_session_set_filter(self->session, self->matches->mask, name);
}

static void step(WoSearchBar *self, gboolean forwards)
{
  if (self->matches == NULL) {
    self->step_when_found = TRUE;
    return;
  }
  guint32 next = wo_matches_step(self->matches,
                                 wo_session_state(self->session)->selection.allocation, forwards);
  if (next == WO_NONE)
    return;
  show_matches(self);
  wo_session_select_allocation(self->session, next);
}

static void step_forwards(WoSearchBar *self)
{
  step(self, TRUE);
}

static void step_backwards(WoSearchBar *self)
{
  step(self, FALSE);
}

static void run_query(gpointer data, GCancellable *cancellable, GError **error)
{
  Query *query = data;
  query->matches = wo_search(wo_scene_get_facts(query->scene), wo_describe_key, query->text);
}

static void take_matches(WoSearchBar *self, WoMatches *matches)
{
  self->matches = matches;
  show_matches(self);
  update_status(self);
  if (self->step_when_found)
    step(self, TRUE);
  self->step_when_found = FALSE;
}

static void on_found(gpointer bar, gpointer data, const GError *error)
{
  Query *query = data;
  take_matches(bar, g_steal_pointer(&query->matches));
}

static void forget_matches(WoSearchBar *self)
{
  wo_worker_cancel(&self->worker);
  g_clear_pointer(&self->matches, wo_matches_free);
}

static void search(WoSearchBar *self)
{
  static const WoWorkerFuncs funcs = {run_query, on_found, free_query};
  g_autofree char *text = g_strstrip(g_strdup(gtk_editable_get_text(GTK_EDITABLE(self->entry))));
  forget_matches(self);
  if (*text == '\0') {
    self->step_when_found = FALSE;
    wo_session_set_filter(self->session, NULL, NULL);
    update_status(self);
    return;
  }

  const WoViewState *state = wo_session_state(self->session);
  if (wo_view_state_is_urgent(state)) {
    take_matches(self, wo_search(wo_scene_get_facts(state->scene), wo_describe_key, text));
    return;
  }
  Query *query = g_new(Query, 1);
  *query = (Query){wo_scene_ref(state->scene), g_steal_pointer(&text)};
  wo_worker_start(&self->worker, &funcs, query, self);
}

static void on_changed(gpointer bar, WoChanges changes)
{
  WoSearchBar *self = bar;
  if (changes & WO_CHANGED_SCENE)
    forget_matches(self);
  else if (changes & (WO_CHANGED_SELECTION | WO_CHANGED_CURSOR))
    update_status(self);
}

/* Highlighting tells the other views, which must all have heard of the new scene by then. */
static void after_changed(WoSearchBar *self, WoChanges changes)
{
  if (changes & WO_CHANGED_SCENE)
    search(self);
}

GtkSearchBar *wo_search_bar_get_revealer(WoSearchBar *self)
{
  return self->bar;
}

void wo_search_bar_open(WoSearchBar *self)
{
  gtk_search_bar_set_search_mode(self->bar, TRUE);
  gtk_widget_grab_focus(self->entry);
  gtk_editable_select_region(GTK_EDITABLE(self->entry), 0, -1);
}

static void wo_search_bar_dispose(GObject *object)
{
  WoSearchBar *self = WO_SEARCH_BAR(object);
  forget_matches(self);
  if (self->session != NULL) {
    g_signal_handlers_disconnect_by_data(self->session, self);
    g_signal_handlers_disconnect_by_data(self->entry, self);
  }
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_search_bar_parent_class)->dispose(object);
}

static void wo_search_bar_class_init(WoSearchBarClass *klass)
{
  G_OBJECT_CLASS(klass)->dispose = wo_search_bar_dispose;
}

static void add_step_button(WoSearchBar *self, const char *icon, const char *name,
                            GCallback handler)
{
  GtkWidget *button = wo_icon_button_new(icon, name);
  g_signal_connect_swapped(button, "clicked", handler, self);
  gtk_box_append(GTK_BOX(self->steps), button);
}

static void wo_search_bar_init(WoSearchBar *self)
{
  self->entry = g_object_new(GTK_TYPE_SEARCH_ENTRY, "placeholder-text",
                             _("Any text, or size>10MiB role:activations step:3"), "width-request",
                             400, NULL);
  g_autofree char *keys = wo_list_filter_keys();
  g_autofree char *help = g_strdup_printf(
      _("Type a file, function, name, shape or address, or key:value. A minus sign before a term "
        "leaves its blocks out.\n\nKeys: %s"),
      keys);
  gtk_widget_set_tooltip_text(self->entry, help);
  wo_widget_set_accessible_name(self->entry, _("Search Allocations"));
  g_signal_connect_swapped(self->entry, "changed", G_CALLBACK(forget_matches), self);
  g_signal_connect_swapped(self->entry, "search-changed", G_CALLBACK(search), self);
  g_signal_connect_swapped(self->entry, "activate", G_CALLBACK(step_forwards), self);
  g_signal_connect_swapped(self->entry, "next-match", G_CALLBACK(step_forwards), self);
  g_signal_connect_swapped(self->entry, "previous-match", G_CALLBACK(step_backwards), self);

  self->steps = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
  add_step_button(self, "go-up-symbolic", _("Previous Match"), G_CALLBACK(step_backwards));
  add_step_button(self, "go-down-symbolic", _("Next Match"), G_CALLBACK(step_forwards));
  self->status = wo_line_new("", NULL, PANGO_ELLIPSIZE_END);
  g_object_set(self->status, "name", "search-status", "hexpand", TRUE, "wrap", TRUE, "lines", 2,
               NULL);

  GtkWidget *row = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 6);
  gtk_box_append(GTK_BOX(row), self->entry);
  gtk_box_append(GTK_BOX(row), self->steps);
  gtk_box_append(GTK_BOX(row), self->status);
  gtk_widget_set_hexpand(row, TRUE);
  self->bar = g_object_new(GTK_TYPE_SEARCH_BAR, "child", row, NULL);
  gtk_search_bar_connect_entry(self->bar, GTK_EDITABLE(self->entry));
  adw_bin_set_child(ADW_BIN(self), GTK_WIDGET(self->bar));
}

GtkWidget *wo_search_bar_new(WoSession *session)
{
  WoSearchBar *self = g_object_new(WO_TYPE_SEARCH_BAR, NULL);
  self->session = g_object_ref(session);
  wo_session_observe(session, self, on_changed);
  g_signal_connect_object(session, "changed", G_CALLBACK(after_changed), self,
                          G_CONNECT_SWAPPED | G_CONNECT_AFTER);
  update_status(self);
  return GTK_WIDGET(self);
}

#include "ui/pages/wo-event-list.h"

#include "ui/widgets/wo-row-model.h"

#include <glib/gi18n.h>
#include <string.h>

/* Rows kept in view on either side of the selected one. */
#define CONTEXT_ROWS 5
/* In widths of a digit: room for "free_completed" and "51.2 KiB" beside the longest number. */
#define ACTION_CHARS 12
#define SIZE_CHARS 7

struct _WoEventList {
  AdwBin parent_instance;
  WoSession *session;
  WoRowModel *rows;
  GtkSingleSelection *selection;
  GtkWidget *list;
  gboolean is_syncing;
  gboolean needs_rows;
};

G_DEFINE_FINAL_TYPE(WoEventList, wo_event_list, ADW_TYPE_BIN)

static void set_up_row(WoEventList *self, GtkListItem *item)
{
  GtkWidget *number = wo_label_new("", "dim-label numeric");
  GtkWidget *action = wo_line_new("", NULL, PANGO_ELLIPSIZE_END);
  gtk_label_set_xalign(GTK_LABEL(number), 1);
  g_object_set(action, "hexpand", TRUE, "width-chars", ACTION_CHARS, NULL);
  GtkWidget *size = wo_label_new("", "numeric");
  g_object_set(size, "xalign", 1.0F, "width-chars", SIZE_CHARS, NULL);

  GtkWidget *row = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8);
  gtk_box_append(GTK_BOX(row), number);
  gtk_box_append(GTK_BOX(row), action);
  gtk_box_append(GTK_BOX(row), size);
  gtk_list_item_set_child(item, row);
}

static const char *class_of(WoAction action)
{
  if (action == WO_ACTION_OOM)
    return "oom-event";
  if (wo_action_reserve_sign(action) != 0)
    return "segment-event";
  return action == WO_ACTION_ALLOC ? "alloc-event" : "dim-label";
}

static void bind_row(WoEventList *self, GtkListItem *item)
{
  const WoDevice *device = wo_session_state(self->session)->device;
  guint position = gtk_list_item_get_position(item);
  if (position >= device->events.len)
    return;

  WoEvent event = wo_device_get_event(device, position);
  GtkWidget *row = gtk_list_item_get_child(item);
  GtkWidget *number = gtk_widget_get_first_child(row);
  GtkWidget *action = gtk_widget_get_next_sibling(number);
  g_autofree char *name = wo_text_printable(wo_event_action_name(&event, device->symbols));
  gtk_label_set_width_chars(GTK_LABEL(number),
                            (int)strlen(wo_format_count((gint64)device->events.len).text));
  gtk_label_set_text(GTK_LABEL(number), wo_format_count(position).text);
  gtk_label_set_text(GTK_LABEL(action), name);
  gtk_widget_set_css_classes(action, (const char *[]){class_of(event.action), NULL});
  gtk_label_set_text(GTK_LABEL(gtk_widget_get_last_child(row)), wo_format_bytes(event.size).text);
}

static void on_row_selected(WoEventList *self)
{
  guint position = gtk_single_selection_get_selected(self->selection);
  if (!self->is_syncing && position != GTK_INVALID_LIST_POSITION)
    wo_session_go_to(self->session, position + 1);
}

static void scroll_to(WoEventList *self, guint position)
{
  gtk_widget_activate_action(self->list, "list.scroll-to-item", "u", position);
}

static gboolean follow_cursor(GtkWidget *widget, GdkFrameClock *clock, gpointer unused)
{
  WoEventList *self = WO_EVENT_LIST(widget);
  const WoViewState *state = wo_session_state(self->session);
  guint n_events = (guint)state->device->events.len;
  if (n_events == 0 || !gtk_widget_get_mapped(widget))
    return G_SOURCE_REMOVE;
  /* A list that has no size yet cannot scroll. */
  if (gtk_widget_get_height(self->list) == 0)
    return G_SOURCE_CONTINUE;

  GtkAdjustment *scroll = gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(self->list));
  double middle = gtk_adjustment_get_value(scroll) + gtk_adjustment_get_page_size(scroll) / 2;
  guint position = MAX(state->cursor, 1) - 1;
  if (position > middle / gtk_adjustment_get_upper(scroll) * n_events)
    scroll_to(self, MIN(position + CONTEXT_ROWS, n_events - 1));
  else
    scroll_to(self, MAX(position, CONTEXT_ROWS) - CONTEXT_ROWS);
  return G_SOURCE_REMOVE;
}

static void reset_rows(WoEventList *self, gsize count)
{
  self->is_syncing = TRUE;
  wo_row_model_reset(self->rows, (guint)count);
  self->is_syncing = FALSE;
}

static void sync_with_cursor(WoEventList *self)
{
  if (!gtk_widget_get_mapped(GTK_WIDGET(self)))
    return;
  /* Not before now, since GTK makes 200 rows even for a hidden list. */
  if (self->needs_rows)
    reset_rows(self, wo_session_state(self->session)->device->events.len);
  self->needs_rows = FALSE;
  WoMoment cursor = wo_session_state(self->session)->cursor;
  guint position = cursor > 0 ? cursor - 1 : GTK_INVALID_LIST_POSITION;
  if (position == gtk_single_selection_get_selected(self->selection))
    return;
  self->is_syncing = TRUE;
  gtk_single_selection_set_selected(self->selection, position);
  self->is_syncing = FALSE;
  gtk_widget_add_tick_callback(GTK_WIDGET(self), follow_cursor, NULL, NULL);
}

static void on_changed(gpointer list, WoChanges changes)
{
  WoEventList *self = list;
  if (changes & WO_CHANGED_SCENE) {
    gsize n_events = wo_session_state(self->session)->device->events.len;
    reset_rows(self, 0);
    self->needs_rows = TRUE;
    gtk_widget_set_visible(GTK_WIDGET(self), n_events > 0);
  }
  if (changes & WO_CHANGED_CURSOR)
    sync_with_cursor(self);
}

/* GTK would step from the row that has the focus, which a jump of the cursor leaves behind. */
static gboolean on_key(WoEventList *self, guint keyval, guint keycode, GdkModifierType modifiers)
{
  WoMoment cursor = wo_session_state(self->session)->cursor;
  if (keyval != GDK_KEY_Up && keyval != GDK_KEY_Down)
    return GDK_EVENT_PROPAGATE;
  wo_session_go_to(self->session, keyval == GDK_KEY_Up ? MAX(cursor, 2) - 1 : cursor + 1);
  return GDK_EVENT_STOP;
}

static void wo_event_list_finalize(GObject *object)
{
  g_clear_object(&WO_EVENT_LIST(object)->session);
  G_OBJECT_CLASS(wo_event_list_parent_class)->finalize(object);
}

static void wo_event_list_class_init(WoEventListClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_event_list_finalize;
}

static void wo_event_list_init(WoEventList *self)
{
  self->rows = wo_row_model_new();
  self->selection = gtk_single_selection_new(G_LIST_MODEL(self->rows));
  gtk_single_selection_set_autoselect(self->selection, FALSE);
  g_signal_connect_object(self->selection, "notify::selected", G_CALLBACK(on_row_selected), self,
                          G_CONNECT_SWAPPED);

  GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
  g_signal_connect_swapped(factory, "setup", G_CALLBACK(set_up_row), self);
  g_signal_connect_swapped(factory, "bind", G_CALLBACK(bind_row), self);
  self->list = gtk_list_view_new(GTK_SELECTION_MODEL(self->selection), factory);
  gtk_widget_add_css_class(self->list, "event-list");
  wo_widget_set_accessible_name(self->list, _("Events"));

  GtkEventController *keys = gtk_event_controller_key_new();
  gtk_event_controller_set_propagation_phase(keys, GTK_PHASE_CAPTURE);
  g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_key), self);
  gtk_widget_add_controller(GTK_WIDGET(self), keys);

  adw_bin_set_child(ADW_BIN(self),
                    g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->list, "hscrollbar-policy",
                                 GTK_POLICY_NEVER, "width-request", 240, NULL));
  gtk_widget_set_hexpand(GTK_WIDGET(self), FALSE);
  g_signal_connect(self, "map", G_CALLBACK(sync_with_cursor), NULL);
}

GtkWidget *wo_event_list_new(WoSession *session)
{
  WoEventList *self = g_object_new(WO_TYPE_EVENT_LIST, NULL);
  self->session = g_object_ref(session);
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}

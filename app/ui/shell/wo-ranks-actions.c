#include "ui/shell/wo-ranks-actions.h"

#include "ui/shell/wo-export-window.h"
#include "ui/state/wo-loader.h"

#include <glib/gi18n.h>

typedef struct {
  WoRanksPage *page;
  GFile *folder;
  GSimpleActionGroup *group;
  WoWorker loader;
  WoRanks *exported; /* as they were when the export was asked for */
} Actions;

static void on_chosen_loaded(gpointer actions, WoScene *scene, const GError *error)
{
  const Actions *self = actions;
  if (scene == NULL) {
    g_autofree char *cause = wo_text_printable(error->message);
    g_autofree char *message = g_strdup_printf(
        _("Could not read %s: %s"), self->exported->ranks.data[self->exported->chosen].name, cause);
    wo_widget_toast(GTK_WIDGET(self->page), message);
    return;
  }
  g_autofree char *name = g_file_get_basename(self->folder);
  WoImage image = wo_image_default(scene, name);
  image.ranks = self->exported;
  image.style.theme = wo_theme_get(adw_style_manager_get_dark(adw_style_manager_get_default()));
  gtk_window_present(
      GTK_WINDOW(wo_export_window_new(GTK_WIDGET(self->page), &image, self->folder)));
}

/* A report has the chosen rank in full, which the page does not keep. */
static void export_ranks(GSimpleAction *action, GVariant *parameter, gpointer actions)
{
  Actions *self = actions;
  g_clear_pointer(&self->exported, wo_ranks_unref);
  self->exported = wo_ranks_ref(wo_ranks_page_get_ranks(self->page));
  g_autoptr(GFile) file =
      g_file_new_for_path(self->exported->ranks.data[self->exported->chosen].path);
  g_autoptr(WoProgress) progress = wo_progress_new();
  WoDevice like = {0};
  wo_ranks_name_device(self->exported, &like.kind, &like.index);
  wo_loader_open(&self->loader, file, &like, progress, on_chosen_loaded, self);
}

/* The window may still hold the group. */
static void free_actions(Actions *self)
{
  g_action_map_remove_action(G_ACTION_MAP(self->group), "export");
  wo_worker_cancel(&self->loader);
  g_clear_pointer(&self->exported, wo_ranks_unref);
  g_object_unref(self->group);
  g_object_unref(self->folder);
  g_free(self);
}

GActionGroup *wo_ranks_actions_install(WoRanksPage *page, GFile *folder)
{
  static const GActionEntry entries[] = {{"export", export_ranks}};
  Actions *self = g_new(Actions, 1);
  *self = (Actions){page, g_object_ref(folder), g_simple_action_group_new()};
  g_action_map_add_action_entries(G_ACTION_MAP(self->group), entries, G_N_ELEMENTS(entries), self);
  g_signal_connect_swapped(page, "destroy", G_CALLBACK(free_actions), self);
  return G_ACTION_GROUP(self->group);
}

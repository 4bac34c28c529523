#include "ui/shell/wo-ranks-actions.h"

#include "ui/shell/wo-export-window.h"
#include "ui/shell/wo-markdown-copy.h"
#include "ui/state/wo-loader.h"

#include <glib/gi18n.h>

typedef struct Actions Actions;
typedef void (*ShareFunc)(Actions *self, WoScene *chosen);

struct Actions {
  WoRanksPage *page;
  GSimpleActionGroup *group;
  GFile *folder;
  char *name;
  WoWorker loader;
  WoWorker writer;
  WoRanks *shared; /* as they were when the user asked */
  ShareFunc share;
};

static WoImage make_image(Actions *self, WoScene *chosen)
{
  WoImage image = wo_image_default(chosen, self->name);
  image.ranks = self->shared;
  image.style.theme = wo_theme_get(adw_style_manager_get_dark(adw_style_manager_get_default()));
  return image;
}

static void open_export_window(Actions *self, WoScene *chosen)
{
  WoImage image = make_image(self, chosen);
  gtk_window_present(
      GTK_WINDOW(wo_export_window_new(GTK_WIDGET(self->page), &image, self->folder)));
}

static void write_markdown(Actions *self, WoScene *chosen)
{
  wo_markdown_copy_start(&self->writer, chosen, self->shared, GTK_WIDGET(self->page));
}

typedef struct {
  WoImage image; /* with references to its scene and ranks */
  char *name;
  cairo_surface_t *surface;
} ImageJob;

static void render_image(gpointer data, GCancellable *cancellable, GError **error)
{
  ImageJob *job = data;
  job->surface = wo_image_render(&job->image, error);
}

static void on_rendered(gpointer page, gpointer data, const GError *error)
{
  const ImageJob *job = data;
  if (job->surface != NULL)
    wo_widget_copy_image(page, job->surface);
  else
    wo_widget_toast(page, error->message);
}

static void free_image_job(gpointer data)
{
  ImageJob *job = data;
  wo_scene_unref(job->image.scene);
  wo_ranks_unref(job->image.ranks);
  g_clear_pointer(&job->surface, cairo_surface_destroy);
  g_free(job->name);
  g_free(job);
}

/* On a worker, since the fix above the plot needs replays. */
static void draw_image(Actions *self, WoScene *chosen)
{
  static const WoWorkerFuncs funcs = {render_image, on_rendered, free_image_job};
  ImageJob *job = g_new(ImageJob, 1);
  *job = (ImageJob){make_image(self, wo_scene_ref(chosen)), g_strdup(self->name)};
  job->image.source_name = job->name;
  job->image.ranks = wo_ranks_ref(self->shared);
  wo_worker_start(&self->writer, &funcs, job, self->page);
}

static void on_chosen_loaded(gpointer actions, WoScene *scene, const GError *error)
{
  Actions *self = actions;
  if (scene != NULL) {
    self->share(self, scene);
    return;
  }
  g_autofree char *cause = wo_text_printable(error->message);
  g_autofree char *message = g_strdup_printf(
      _("Could not read %s: %s"), self->shared->ranks.data[self->shared->chosen].name, cause);
  wo_widget_toast(GTK_WIDGET(self->page), message);
}

/* What is shared needs the chosen rank in full, which the page does not keep. */
static void load_and_share(Actions *self, ShareFunc share)
{
  g_clear_pointer(&self->shared, wo_ranks_unref);
  self->shared = wo_ranks_ref(wo_ranks_page_get_ranks(self->page));
  self->share = share;
  g_autoptr(GFile) file = g_file_new_for_path(self->shared->ranks.data[self->shared->chosen].path);
  g_autoptr(WoProgress) progress = wo_progress_new();
  WoDevice like = {0};
  wo_ranks_name_device(self->shared, &like.kind, &like.index);
  wo_loader_open(&self->loader, file, &like, progress, on_chosen_loaded, self);
}

static void export_ranks(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  load_and_share(self, open_export_window);
}

static void copy_image(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  load_and_share(self, draw_image);
}

static void copy_markdown(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  load_and_share(self, write_markdown);
}

static const GActionEntry entries[] = {
    {"export", export_ranks},
    {"copy-image", copy_image},
    {"copy-markdown", copy_markdown},
};

/* The window may still hold the group. */
static void free_actions(Actions *self)
{
  for (gsize i = 0; i < G_N_ELEMENTS(entries); i++)
    g_action_map_remove_action(G_ACTION_MAP(self->group), entries[i].name);
  wo_worker_cancel(&self->loader);
  wo_worker_cancel(&self->writer);
  g_clear_pointer(&self->shared, wo_ranks_unref);
  g_object_unref(self->group);
  g_object_unref(self->folder);
  g_free(self->name);
  g_free(self);
}

GActionGroup *wo_ranks_actions_install(WoRanksPage *page, GFile *folder)
{
  Actions *self = g_new(Actions, 1);
  *self = (Actions){page, g_simple_action_group_new(), g_object_ref(folder),
                    g_file_get_basename(folder)};
  g_action_map_add_action_entries(G_ACTION_MAP(self->group), entries, G_N_ELEMENTS(entries), self);
  g_signal_connect_swapped(page, "destroy", G_CALLBACK(free_actions), self);
  return G_ACTION_GROUP(self->group);
}

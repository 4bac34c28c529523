#include "ui/widgets/wo-file-dialog.h"

#include "base/wo-text.h"
#include "jobs/remote/wo-remote-copy.h"

#include <glib/gi18n.h>
#include <string.h>

typedef struct {
  GWeakRef widget;
  WoFileChosen chosen;
} Request;

static void on_response(GtkFileChooserNative *dialog, int response, Request *request)
{
  g_autoptr(GtkWidget) widget = g_weak_ref_get(&request->widget);
  g_autoptr(GListModel) files = gtk_file_chooser_get_files(GTK_FILE_CHOOSER(dialog));
  guint count =
      response == GTK_RESPONSE_ACCEPT && widget != NULL ? g_list_model_get_n_items(files) : 0;
  for (guint i = 0; i < count; i++) {
    g_autoptr(GFile) file = g_list_model_get_item(files, i);
    request->chosen(widget, file);
  }
  g_weak_ref_clear(&request->widget);
  g_free(request);
  g_object_unref(dialog);
}

/* All files come first, since the names of snapshots follow no rule. */
static void add_filters(GtkFileChooser *chooser)
{
  g_autoptr(GtkFileFilter) all = gtk_file_filter_new();
  gtk_file_filter_set_name(all, _("All Files"));
  gtk_file_filter_add_pattern(all, "*");
  gtk_file_chooser_add_filter(chooser, all);

  static const char *const suffixes[] = {"pickle", "pkl", "whyoom", "json", "html", "pt", "gz",
                                         "tgz",    "zst", "xz",     "bz2",  "zip",  "tar"};
  g_autoptr(GtkFileFilter) likely = gtk_file_filter_new();
  gtk_file_filter_set_name(likely, _("Snapshots, Recordings and Traces"));
  for (gsize i = 0; i < G_N_ELEMENTS(suffixes); i++)
    gtk_file_filter_add_suffix(likely, suffixes[i]);
  gtk_file_chooser_add_filter(chooser, likely);
}

GtkFileChooserNative *wo_file_dialog_new(GtkWidget *widget, const char *title,
                                         GtkFileChooserAction action, GFile *near,
                                         WoFileChosen chosen)
{
  GtkFileChooserNative *dialog = gtk_file_chooser_native_new(
      title, GTK_WINDOW(gtk_widget_get_root(widget)), action, NULL, NULL);
  gtk_native_dialog_set_modal(GTK_NATIVE_DIALOG(dialog), TRUE);
  if (action == GTK_FILE_CHOOSER_ACTION_OPEN)
    add_filters(GTK_FILE_CHOOSER(dialog));
  g_autoptr(GFile) folder = near != NULL ? g_file_get_parent(near) : NULL;
  /* What was saved beside a remote file's copy would be removed with it. */
  g_autoptr(WoRemoteCopy) remote =
      near != NULL ? wo_remote_copy_find(g_file_peek_path(near)) : NULL;
  if (folder != NULL && remote == NULL)
    gtk_file_chooser_set_current_folder(GTK_FILE_CHOOSER(dialog), folder, NULL);

  Request *request = g_new0(Request, 1);
  g_weak_ref_init(&request->widget, widget);
  request->chosen = chosen;
  g_signal_connect(dialog, "response", G_CALLBACK(on_response), request);
  return dialog;
}

char *wo_file_printable_name(GFile *file)
{
  g_autofree char *name = g_file_get_basename(file);
  return wo_text_printable(name != NULL ? name : "");
}

char *wo_file_printable_folder(GFile *file)
{
  g_autoptr(GFile) parent = g_file_get_parent(file);
  if (parent == NULL)
    return g_strdup("");
  g_autoptr(WoRemoteCopy) remote = wo_remote_copy_find(g_file_peek_path(file));
  if (remote != NULL) {
    g_autofree char *address = wo_remote_copy_name_file(g_file_peek_path(file));
    g_autofree char *remote_folder = g_path_get_dirname(address);
    return wo_text_printable(remote_folder);
  }
  g_autoptr(GFile) home = g_file_new_for_path(g_get_home_dir());
  if (g_file_equal(home, parent))
    return g_strdup("~");
  g_autofree char *from_home = g_file_get_relative_path(home, parent);
  g_autofree char *folder =
      from_home != NULL ? g_strconcat("~/", from_home, NULL) : g_file_get_parse_name(parent);
  return wo_text_printable(folder);
}

#include "ui/state/wo-open-runs.h"

/* Both in the same order. */
static GListStore *files;
static GPtrArray *sessions;

GListModel *wo_open_runs_get_files(void)
{
  if (files == NULL) {
    files = g_list_store_new(G_TYPE_FILE);
    sessions = g_ptr_array_new();
  }
  return G_LIST_MODEL(files);
}

static void forget(gpointer unused, GObject *session)
{
  guint position = 0;
  g_ptr_array_find(sessions, session, &position);
  g_ptr_array_remove_index(sessions, position);
  g_list_store_remove(files, position);
}

void wo_open_runs_add(GFile *file, WoSession *session)
{
  wo_open_runs_get_files();
  g_object_weak_ref(G_OBJECT(session), forget, NULL);
  g_ptr_array_add(sessions, session);
  g_list_store_append(files, file);
}

WoSession *wo_open_runs_find(GFile *file)
{
  wo_open_runs_get_files();
  guint position = 0;
  if (!g_list_store_find_with_equal_func(files, file, (GEqualFunc)g_file_equal, &position))
    return NULL;
  return sessions->pdata[position];
}

#include "ui/shell/wo-rank-tabs.h"

#include "jobs/follow/wo-feed.h"
#include "read/wo-folder.h"

static WoTab *tab_at(AdwTabView *tabs, int position)
{
  return WO_TAB(adw_tab_page_get_child(adw_tab_view_get_nth_page(tabs, position)));
}

/* -1 unless it is a running rank's recording in that folder. */
static gint64 find_running_rank(WoTab *tab, GFile *folder)
{
  GFile *file = wo_tab_get_file(tab);
  gint64 rank = -1;
  gint64 step;
  if (g_file_has_parent(file, folder) && wo_feed_is_live(g_file_peek_path(file)))
    wo_rank_parse_name(wo_tab_get_name(tab), &rank, &step);
  return rank;
}

WoTab *wo_rank_tabs_gather(AdwTabView *tabs, WoTab *added)
{
  g_autoptr(GFile) folder = g_file_get_parent(wo_tab_get_file(added));
  const char *path = g_file_peek_path(wo_tab_get_file(added));
  gint64 own_rank = folder != NULL ? find_running_rank(added, folder) : -1;
  if (own_rank < 0)
    return added;

  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  WoTab *together = NULL;
  int first = -1;
  for (int i = 0; i < adw_tab_view_get_n_pages(tabs); i++) {
    WoTab *tab = tab_at(tabs, i);
    gint64 rank = find_running_rank(tab, folder);
    if (g_file_equal(wo_tab_get_file(tab), folder))
      together = tab;
    if (rank >= 0 && rank != own_rank) {
      g_strv_builder_add(builder, g_file_peek_path(wo_tab_get_file(tab)));
      first = first < 0 ? i : first;
    }
  }
  /* Either the folder's own tab or the ranks' shows this one already. */
  const char *const *shown = together != NULL ? wo_tab_get_ranks(together) : NULL;
  if (first < 0 || (together != NULL && (shown == NULL || g_strv_contains(shown, path))))
    return added;

  g_strv_builder_add(builder, path);
  g_auto(GStrv) paths = g_strv_builder_end(builder);
  if (together != NULL) {
    wo_tab_set_ranks(together, (const char *const *)paths);
    return together;
  }
  together = WO_TAB(wo_tab_new_for_ranks(folder, (const char *const *)paths));
  adw_tab_view_insert(tabs, GTK_WIDGET(together), first);
  return together;
}

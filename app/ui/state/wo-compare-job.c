#include "ui/state/wo-compare-job.h"

#include "explain/wo-code-account.h"

/* The files on this machine are taken to be B's, so another run has only what it recorded. */
static GPtrArray *look_up_code(const WoCompareJob *self)
{
  g_autoptr(WoSourceFiles) of_a =
      wo_diff_is_of_one_run(self->diff)
          ? wo_source_files_ref(self->sources)
          : wo_source_files_new_recorded(wo_scene_get_snapshot(self->scenes[WO_SIDE_A]));
  g_autoptr(GPtrArray) code = g_ptr_array_new_with_free_func(g_free);
  gboolean has_any = FALSE;
  for (gsize i = 0; i < self->diff->rows.len; i++) {
    const WoDiffRow *row = &self->diff->rows.data[i];
    char *text = wo_describe_site_code(row->side == WO_SIDE_A ? of_a : self->sources, row->site);
    has_any |= text != NULL;
    g_ptr_array_add(code, text);
  }
  return has_any ? g_steal_pointer(&code) : NULL;
}

static void note_slots(const WoCompareJob *self, WoSide side, GHashTable *slot_of_key)
{
  const WoColoring *coloring = wo_scene_get_coloring(self->scenes[side], self->attribute);
  WoMoment moment = self->diff->moments[side];
  g_autoptr(WoGroups) groups =
      wo_query_run(self->diff->facts[side], &(WoQuery){NULL, moment, moment, {self->attribute}, 1});
  for (gsize i = 0; i < groups->groups.len; i++) {
    const WoGroup *group = &groups->groups.data[i];
    g_hash_table_insert(slot_of_key, GUINT_TO_POINTER(group->key),
                        GUINT_TO_POINTER(coloring->of_allocation[group->example]));
  }
}

/* A group that only another run has is in none of this tab's plots. */
static void look_up_slots(WoCompareJob *self)
{
  g_autoptr(GHashTable) slot_of_key = g_hash_table_new(NULL, NULL);
  gboolean is_one_run = wo_diff_is_of_one_run(self->diff);
  if (wo_attributes[self->attribute].uses & WO_USE_COLOR) {
    note_slots(self, WO_SIDE_B, slot_of_key);
    if (is_one_run)
      note_slots(self, WO_SIDE_A, slot_of_key);
  }
  for (gsize i = 0; i < self->diff->rows.len; i++) {
    const WoDiffRow *row = &self->diff->rows.data[i];
    gpointer slot = GUINT_TO_POINTER(WO_NONE);
    if (is_one_run || row->side == WO_SIDE_B)
      g_hash_table_lookup_extended(slot_of_key, GUINT_TO_POINTER(row->keys[row->side]), NULL,
                                   &slot);
    wo_vector_push(&self->slots, GPOINTER_TO_UINT(slot));
  }
}

void wo_compare_job_run(WoCompareJob *self)
{
  self->diff = wo_diff_new(wo_scene_get_facts(self->scenes[WO_SIDE_A]), self->moments[WO_SIDE_A],
                           wo_scene_get_facts(self->scenes[WO_SIDE_B]), self->moments[WO_SIDE_B],
                           self->attribute);
  if (self->attribute == WO_BY_SITE)
    self->code = look_up_code(self);
  look_up_slots(self);
  self->row = self->has_group ? wo_diff_find_row(self->diff, &self->group) : WO_NONE;
  const WoDiffRow *row = self->row != WO_NONE ? &self->diff->rows.data[self->row] : NULL;
  self->plot = wo_diff_plot_new(self->diff, row);
  if (row == NULL)
    return;
  wo_diff_list_blocks(self->diff, row, WO_SIDE_B, &self->blocks);
  if (wo_diff_is_of_one_run(self->diff))
    wo_diff_list_blocks(self->diff, row, WO_SIDE_A, &self->blocks);
}

void wo_compare_job_clear(WoCompareJob *self)
{
  g_clear_pointer(&self->diff, wo_diff_free);
  g_clear_pointer(&self->code, g_ptr_array_unref);
  g_clear_pointer(&self->plot, wo_diff_plot_free);
  g_clear_pointer(&self->sources, wo_source_files_unref);
  wo_vector_clear(&self->slots);
  wo_vector_clear(&self->blocks);
  for (WoSide side = 0; side < WO_N_SIDES; side++)
    g_clear_pointer(&self->scenes[side], wo_scene_unref);
}

gboolean wo_compare_job_has_same_groups(const WoCompareJob *self, const WoCompareJob *other)
{
  return self->scenes[WO_SIDE_A] == other->scenes[WO_SIDE_A] &&
         self->scenes[WO_SIDE_B] == other->scenes[WO_SIDE_B] && self->attribute == other->attribute;
}

gboolean wo_compare_job_has_same_rows(const WoCompareJob *self, const WoCompareJob *other)
{
  return wo_compare_job_has_same_groups(self, other) && self->sources == other->sources &&
         self->moments[WO_SIDE_A] == other->moments[WO_SIDE_A] &&
         self->moments[WO_SIDE_B] == other->moments[WO_SIDE_B];
}

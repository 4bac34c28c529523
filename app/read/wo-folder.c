#include "read/wo-folder.h"

#include "base/wo-error.h"
#include "base/wo-sort.h"
#include "base/wo-text.h"

#include <glib/gi18n.h>
#include <glib/gstdio.h>
#include <string.h>

/* As in run/memory/step_10/rank3.pickle. */
#define MAX_FOLDER_DEPTH 3
/* Of the files that are read at the same time. */
#define MAX_BATCH 4
#define MAX_BATCH_BYTES (128 * WO_MIB)

#define RANK_PATTERN "rank[-_=]?([0-9]{1,15})"
#define STEP_PATTERN "(?:step|iteration|iter)[-_=]?([0-9]{1,15})"

typedef struct {
  WoRankVector ranks;
  gsize n_readable;
  WoRankReader reader;
} Folder;

/* The number in the last match, so that a file's own name counts for more than its folder's. */
static gint64 find_number(const char *pattern, const char *text)
{
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  gint64 number = -1;
  for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, NULL)) {
    g_autofree char *digits = g_match_info_fetch(match, 1);
    number = g_ascii_strtoll(digits, NULL, 10);
  }
  return number;
}

void wo_rank_parse_name(const char *name, gint64 *rank, gint64 *step)
{
  g_autofree char *valid = g_utf8_make_valid(name, -1);
  *step = find_number(STEP_PATTERN, valid);
  *rank = find_number(RANK_PATTERN, valid);
  if (*rank >= 0)
    return;

  /* Otherwise it is the file name's only number that is no step or process ID. */
  g_autoptr(GRegex) others =
      g_regex_new(STEP_PATTERN "|pid[-_=]?[0-9]+|\\..*", G_REGEX_CASELESS, 0, NULL);
  g_autofree char *rest =
      g_regex_replace_literal(others, wo_text_basename(valid), -1, 0, "_", 0, NULL);
  *rank = find_number("^(?:[^0-9]*[-_])?([0-9]{1,6})(?:[-_][^0-9]*)?$", rest);
}

static void add_file(Folder *self, const char *path, const char *name)
{
  WoRank rank = {.path = g_strdup(path), .name = wo_text_printable(name)};
  wo_rank_parse_name(name, &rank.rank, &rank.step);
  wo_vector_push(&self->ranks, rank);
}

static gboolean list_files(GPtrArray *names, const char *folder, const char *prefix, guint depth,
                           GError **error)
{
  g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
  if (dir == NULL)
    return FALSE;
  for (const char *entry = g_dir_read_name(dir); entry != NULL; entry = g_dir_read_name(dir)) {
    if (entry[0] == '.')
      continue;
    g_autofree char *path = g_build_filename(folder, entry, NULL);
    g_autofree char *name = g_build_filename(prefix, entry, NULL);
    gboolean is_link = g_file_test(path, G_FILE_TEST_IS_SYMLINK);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
      g_ptr_array_add(names, g_steal_pointer(&name));
    /* A link such as "latest" would list its step twice. A closed subfolder hides only itself. */
    else if (depth < MAX_FOLDER_DEPTH && !is_link && g_file_test(path, G_FILE_TEST_IS_DIR))
      list_files(names, path, name, depth + 1, NULL);
  }
  return TRUE;
}

GPtrArray *wo_folder_list(const char *folder, GError **error)
{
  g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
  return list_files(names, folder, "", 0, error) ? g_steal_pointer(&names) : NULL;
}

static gboolean add_folder(Folder *self, const char *folder, GError **error)
{
  g_autoptr(GPtrArray) names = wo_folder_list(folder, error);
  for (guint i = 0; names != NULL && i < names->len; i++) {
    g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
    add_file(self, path, names->pdata[i]);
  }
  return names != NULL;
}

static gboolean matters_more(const WoDevice *device, const WoDevice *rival)
{
  if (wo_device_ends_in_oom(device) != wo_device_ends_in_oom(rival))
    return wo_device_ends_in_oom(device);
  if ((device->ooms.len > 0) != (rival->ooms.len > 0))
    return device->ooms.len > 0;
  return device->kind == WO_DEVICE_GPU &&
         device->figures.peak_allocated > rival->figures.peak_allocated;
}

static void take_figures(WoRank *rank, const WoSnapshot *snapshot)
{
  const WoDevice *chosen = NULL;
  rank->n_ooms = wo_snapshot_has_oom_of_no_device(snapshot);
  rank->died_of_oom = rank->n_ooms > 0;
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    rank->n_ooms += wo_device_count_ooms(device);
    rank->died_of_oom |= wo_device_ends_in_oom(device) || wo_device_ends_in_missing_oom(device);
    if (chosen == NULL || matters_more(device, chosen))
      chosen = device;
  }
  if (chosen == NULL)
    return;
  rank->device_kind = chosen->kind;
  rank->device = chosen->index;
  rank->figures = chosen->figures;
  gsize telling = wo_device_ends_in_oom(chosen) ? chosen->ooms.len - 1 : 0;
  if (chosen->ooms.len > 0)
    rank->oom_us = wo_device_get_event_time(chosen, chosen->ooms.data[telling]);
  if (snapshot->recording.ending != WO_ENDING_NONE && chosen->events.len > 0) {
    rank->start_us = wo_device_get_event_time(chosen, 0);
    rank->end_us = wo_device_get_event_time(chosen, chosen->events.len - 1);
  }
}

const WoRank *wo_rank_find_later_run(const WoRank *self, const WoRank *ranks, gsize count)
{
  if (self->end_us == 0 || self->rank < 0 || self->is_running)
    return NULL;
  const WoRank *latest = NULL;
  for (const WoRank *other = ranks; other < ranks + count; other++) {
    gboolean is_alike = other->rank == self->rank && other->device_kind == self->device_kind;
    if (is_alike && other->start_us > (latest != NULL ? latest->start_us : self->end_us))
      latest = other;
  }
  return latest;
}

/* A job may learn its rank only after it has named its recording. */
static void take_stated_rank(WoRank *rank, const WoSnapshot *snapshot)
{
  const char *text = wo_symbols_text(&snapshot->symbols, snapshot->recording.rank);
  gint64 stated;
  if (g_ascii_string_to_signed(text, 10, 0, G_MAXINT, &stated, NULL))
    rank->rank = stated;
}

void wo_rank_take_figures(WoRank *self, const WoSnapshot *snapshot)
{
  self->is_running = snapshot->recording.ending == WO_ENDING_RUNNING;
  take_figures(self, snapshot);
  take_stated_rank(self, snapshot);
}

typedef struct {
  const WoLoadOptions *options;
  gsize n_done;
  gsize n_files;
  double highest;
} Progress;

static void report_progress(double fraction, gpointer user_data)
{
  Progress *progress = user_data;
  double overall = ((double)progress->n_done + MAX(fraction, 0)) / (double)progress->n_files;
  /* A recording is read from its start again, once its first bytes have told its form. */
  progress->highest = MAX(progress->highest, overall);
  if (progress->options->progress != NULL)
    progress->options->progress(progress->highest, progress->options->progress_data);
}

gboolean wo_folder_lists_failure(const char *name, const GError *failure)
{
  return g_error_matches(failure, WO_ERROR, WO_ERROR_NO_MEMORY) ||
         g_regex_match_simple("\\.(pickle|pkl|whyoom)(\\.(gz|zst|xz|bz2|zip))?$", name, G_REGEX_RAW,
                              0);
}

void wo_rank_clear(WoRank *rank)
{
  g_clear_pointer(&rank->path, g_free);
  g_clear_pointer(&rank->name, g_free);
  g_clear_pointer(&rank->error, g_free);
  g_clear_pointer(&rank->warnings, g_ptr_array_unref);
  if (rank->summary != NULL)
    rank->release_summary(g_steal_pointer(&rank->summary));
}

static gboolean is_page(const WoRank *rank)
{
  return g_str_has_suffix(rank->name, ".html");
}

/* Tools write PyTorch's plots beside the snapshot that they embed. */
static gboolean repeats_another(const Folder *self, const WoRank *page)
{
  for (const WoRank *other = self->ranks.data; other < self->ranks.data + self->ranks.len;
       other++) {
    if (other->path != NULL && other->error == NULL && (!is_page(other) || other < page) &&
        other->rank == page->rank && other->step == page->step &&
        memcmp(&other->figures, &page->figures, sizeof page->figures) == 0)
      return TRUE;
  }
  return FALSE;
}

/* Drops the files that were cleared, and repeats. */
static void prune(Folder *self)
{
  for (gsize i = 0; i < self->ranks.len; i++) {
    WoRank *rank = &self->ranks.data[i];
    if (rank->path != NULL && is_page(rank) && repeats_another(self, rank))
      wo_rank_clear(rank);
  }
  gsize n_kept = 0;
  for (gsize i = 0; i < self->ranks.len; i++) {
    WoRank rank = self->ranks.data[i];
    if (rank.path == NULL)
      continue;
    self->ranks.data[n_kept++] = rank;
    self->n_readable += rank.error == NULL;
  }
  self->ranks.len = n_kept;
}

typedef struct {
  WoRank *rank;
  WoRankReader reader;
  WoLoadOptions options;
} Reading;

static gpointer read_file(gpointer data)
{
  Reading *self = data;
  g_autoptr(GError) failure = NULL;
  if (self->reader.read(self->rank, &self->options, self->reader.data, &failure))
    return NULL;
  if (wo_folder_lists_failure(self->rank->name, failure))
    self->rank->error = wo_text_printable(failure->message);
  else
    wo_rank_clear(self->rank);
  return NULL;
}

/* A compressed file's size says little of its memory, so it takes a whole batch. */
static gint64 weigh_file(const WoRank *rank)
{
  GStatBuf status;
  gboolean is_compressed = g_regex_match_simple("\\.(gz|zst|xz|bz2|zip)$", rank->name, 0, 0);
  return !is_compressed && g_stat(rank->path, &status) == 0 ? status.st_size : MAX_BATCH_BYTES;
}

static gsize count_batch(const Folder *self, gsize first)
{
  gsize limit = MIN(self->ranks.len - first, MIN(g_get_num_processors(), MAX_BATCH));
  gint64 bytes = weigh_file(&self->ranks.data[first]);
  gsize count = 1;
  for (; count < limit; count++) {
    bytes += weigh_file(&self->ranks.data[first + count]);
    if (bytes > MAX_BATCH_BYTES)
      break;
  }
  return count;
}

/* Only the first file, which this thread reads, reports its progress. */
static void read_batch(Folder *self, gsize count, Progress *progress)
{
  WoRank *ranks = &self->ranks.data[progress->n_done];
  GCancellable *cancellable = progress->options->cancellable;
  Reading readings[MAX_BATCH] = {{ranks, self->reader, {cancellable, report_progress, progress}}};
  GThread *threads[MAX_BATCH] = {NULL};
  for (gsize i = 1; i < count; i++) {
    readings[i] = (Reading){&ranks[i], self->reader, {cancellable}};
    threads[i] = g_thread_try_new("rank", read_file, &readings[i], NULL);
  }
  for (gsize i = 0; i < count; i++) {
    if (threads[i] != NULL)
      g_thread_join(threads[i]);
    else
      read_file(&readings[i]);
  }
}

static gboolean read_files(Folder *self, const WoLoadOptions *options, GError **error)
{
  Progress progress = {options, 0, self->ranks.len};
  while (progress.n_done < progress.n_files) {
    gsize count = count_batch(self, progress.n_done);
    read_batch(self, count, &progress);
    if (g_cancellable_set_error_if_cancelled(options->cancellable, error))
      return FALSE;
    progress.n_done += count;
    report_progress(0, &progress);
  }
  return TRUE;
}

static int compare_highest_peak_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  const WoRank *one = a;
  const WoRank *other = b;
  if ((one->error == NULL) != (other->error == NULL))
    return one->error == NULL ? -1 : 1;
  if (one->figures.peak_allocated != other->figures.peak_allocated)
    return WO_COMPARE(other->figures.peak_allocated, one->figures.peak_allocated);
  if (one->step != other->step)
    return WO_COMPARE(other->step, one->step);
  return one->rank != other->rank ? WO_COMPARE(one->rank, other->rank)
                                  : strcmp(one->path, other->path);
}

static gboolean list_paths(Folder *self, const char *const *paths, GError **error)
{
  for (const char *const *path = paths; *path != NULL; path++) {
    if (g_file_test(*path, G_FILE_TEST_IS_REGULAR))
      add_file(self, *path, wo_text_basename(*path));
    else if (!add_folder(self, *path, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean read_folder(Folder *self, const char *const *paths, const WoLoadOptions *options,
                            GError **error)
{
  if (!list_paths(self, paths, error) || !read_files(self, options, error))
    return FALSE;
  prune(self);
  if (self->ranks.len == 0) {
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND,
                _("the folder has no snapshots, recordings or profiler traces with memory events"));
    return FALSE;
  }

  g_qsort_with_data(self->ranks.data, (int)self->ranks.len, sizeof(WoRank),
                    compare_highest_peak_first, NULL);
  if (self->n_readable == 0) {
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_SNAPSHOT,
                _("no snapshot in the folder can be read; %s: %s"), self->ranks.data[0].name,
                self->ranks.data[0].error);
    return FALSE;
  }
  return TRUE;
}

gsize wo_folder_read(WoRankVector *ranks, const char *const *paths, WoRankReader reader,
                     const WoLoadOptions *options, GError **error)
{
  static const WoLoadOptions default_options = {0};
  Folder self = {.reader = reader};
  gboolean is_read = read_folder(&self, paths, options != NULL ? options : &default_options, error);
  *ranks = self.ranks;
  return is_read ? self.n_readable : 0;
}

void wo_rank_vector_clear(WoRankVector *ranks)
{
  for (gsize i = 0; i < ranks->len; i++)
    wo_rank_clear(&ranks->data[i]);
  wo_vector_clear(ranks);
}

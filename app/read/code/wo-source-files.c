#include "read/code/wo-source-files.h"

#include "read/code/wo-local-file.h"
#include "read/code/wo-python-outline.h"

#include <stdlib.h>
#include <string.h>

/* A snapshot can name one large file in any number of ways. */
#define MAX_BYTES_READ (64 * WO_MIB)
/* What a line costs beside its text. */
#define LINE_OVERHEAD 64
/* As in libcapture/python/whyoom/_source.py. */
#define RECORDED_LINE_LENGTH 1000
#define CLOCK_SLACK_US ((gint64)2 * G_USEC_PER_SEC)
/* Times before 2017 are not from the wall clock. */
#define EARLIEST_RUN_US ((gint64)1483228800 * G_USEC_PER_SEC)

typedef struct {
  WoSourceFile file; /* until it is loaded, its lines are those of frames and of the recording */
  gboolean is_loaded;
  WoLocalFile *local;
} Entry;

struct WoSourceFiles {
  WoSnapshot *snapshot;
  GPtrArray *path_map;
  gint64 bytes_left;
  GMutex lock;
  GHashTable *entries; /* by path; made on first use */
};

static void free_entry(gpointer data)
{
  Entry *entry = data;
  wo_vector_clear(&entry->file.lines);
  g_free(entry->file.local_path);
  g_clear_pointer(&entry->local, wo_local_file_free);
  g_free(entry);
}

WoSourceFiles *wo_source_files_new_recorded(const WoSnapshot *snapshot)
{
  WoSourceFiles *self = g_atomic_rc_box_new0(WoSourceFiles);
  self->snapshot = wo_snapshot_ref((WoSnapshot *)snapshot);
  g_mutex_init(&self->lock);
  return self;
}

WoSourceFiles *wo_source_files_new(const WoSnapshot *snapshot, GPtrArray *path_map)
{
  WoSourceFiles *self = wo_source_files_new_recorded(snapshot);
  self->path_map = path_map != NULL ? g_ptr_array_ref(path_map) : NULL;
  self->bytes_left = MAX_BYTES_READ;
  return self;
}

WoSourceFiles *wo_source_files_ref(WoSourceFiles *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_files(gpointer data)
{
  WoSourceFiles *self = data;
  g_clear_pointer(&self->entries, g_hash_table_unref);
  g_clear_pointer(&self->path_map, g_ptr_array_unref);
  g_mutex_clear(&self->lock);
  wo_snapshot_unref(self->snapshot);
}

void wo_source_files_unref(WoSourceFiles *self)
{
  g_atomic_rc_box_release_full(self, clear_files);
}

/* What the snapshot says of each file */

static Entry *ensure_entry(WoSourceFiles *self, const char *path)
{
  Entry *entry = g_hash_table_lookup(self->entries, path);
  if (entry == NULL) {
    char *key = g_strdup(path);
    entry = g_new0(Entry, 1);
    entry->file.path = key;
    g_hash_table_insert(self->entries, key, entry);
  }
  return entry;
}

/* `known` is by string, so that a long path is hashed only once. */
static void add_stated_line(WoSourceFiles *self, Entry **known, WoStringId path, WoFileLine line)
{
  if (known[path] == NULL)
    known[path] = ensure_entry(self, wo_symbols_text(&self->snapshot->symbols, path));
  wo_vector_push(&known[path]->file.lines, line);
}

static void index_snapshot(WoSourceFiles *self)
{
  const WoSymbols *symbols = &self->snapshot->symbols;
  self->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
  g_autofree Entry **known = g_new0(Entry *, symbols->texts.len);
  for (WoFrameId id = 0; id < wo_interner_count(&symbols->frames); id++) {
    const WoFrame *frame = wo_symbols_frame(symbols, id);
    WoFileLine line = {(guint32)frame->line, .function = wo_symbols_text(symbols, frame->name)};
    if (frame->line > 0 && frame->line < G_MAXUINT32)
      add_stated_line(self, known, frame->filename, line);
  }
  for (gsize i = 0; i < symbols->source_lines.len; i++) {
    const WoSourceLine *recorded = &symbols->source_lines.data[i];
    WoFileLine line = {recorded->line, wo_symbols_text(symbols, recorded->text)};
    if (recorded->line > 0)
      add_stated_line(self, known, recorded->file, line);
  }
}

static int compare_numbers(const void *a, const void *b)
{
  guint32 first = ((const WoFileLine *)a)->number;
  guint32 second = ((const WoFileLine *)b)->number;
  return (first > second) - (first < second);
}

/* Leaves one entry for each line. A function's name tells more than a comprehension's. */
static void merge_lines(WoSourceFile *file)
{
  if (file->lines.len == 0)
    return;
  qsort(file->lines.data, file->lines.len, sizeof(WoFileLine), compare_numbers);
  WoFileLine *merged = file->lines.data;
  for (gsize i = 1; i < file->lines.len; i++) {
    WoFileLine line = file->lines.data[i];
    if (line.number != merged->number)
      *++merged = line;
    if (line.text != NULL)
      merged->text = line.text;
    if (line.function != NULL && (merged->function == NULL || *line.function != '<'))
      merged->function = line.function;
  }
  file->lines.len = (gsize)(merged - file->lines.data) + 1;
}

static WoSourceOrigin find_recorded_origin(const WoSourceFile *file)
{
  gsize n_texts = 0;
  for (gsize i = 0; i < file->lines.len; i++)
    n_texts += file->lines.data[i].text != NULL;
  if (n_texts == 0)
    return WO_SOURCE_MISSING;
  return n_texts == wo_vector_last(&file->lines)->number ? WO_SOURCE_RECORDED : WO_SOURCE_EXCERPT;
}

/* The verdict */

static gboolean is_newer_than_run(const WoSnapshot *snapshot, gint64 modified_us)
{
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    gint64 start = device->has_times ? wo_device_time_at(device, 0) : 0;
    if (start >= EARLIEST_RUN_US && modified_us - CLOCK_SLACK_US > start)
      return TRUE;
  }
  return FALSE;
}

static gboolean is_as_recorded(const char *text, const char *recorded)
{
  gboolean is_cut = strnlen(recorded, RECORDED_LINE_LENGTH) == RECORDED_LINE_LENGTH;
  return is_cut ? g_str_has_prefix(text, recorded) : g_str_equal(text, recorded);
}

static WoSourceVerdict judge_line(const WoFileLine *stated, const WoLocalFile *local,
                                  const WoPythonOutline *outline)
{
  if (stated->number > local->n_lines)
    return WO_VERDICT_TOO_SHORT;
  if (stated->text != NULL)
    return is_as_recorded(local->lines[stated->number - 1], stated->text) ? WO_VERDICT_SAME
                                                                          : WO_VERDICT_OTHER_TEXT;
  if (outline != NULL && !wo_python_outline_allows(outline, stated->number, stated->function))
    return WO_VERDICT_OTHER_CODE;
  return WO_VERDICT_FITS;
}

static WoSourceVerdict judge(const WoSourceFiles *self, const WoSourceFile *stated,
                             const WoLocalFile *local, WoFileLine *misfit)
{
  g_autoptr(WoPythonOutline) outline =
      local->is_python ? wo_python_outline_new((const char *const *)local->lines) : NULL;
  WoSourceVerdict worst = stated->lines.len > 0 ? WO_VERDICT_SAME : WO_VERDICT_FITS;
  for (gsize i = 0; i < stated->lines.len; i++) {
    WoSourceVerdict verdict = judge_line(&stated->lines.data[i], local, outline);
    if (verdict > worst) {
      worst = verdict;
      *misfit = stated->lines.data[i];
    }
  }
  if (worst == WO_VERDICT_FITS && is_newer_than_run(self->snapshot, local->modified_us))
    return WO_VERDICT_NEWER;
  return worst;
}

/* Loading */

/* Keeps the first candidate, unless that has changed and a later one has not. */
static void try_local_file(WoSourceFiles *self, Entry *entry, const char *path)
{
  g_autoptr(WoLocalFile) local = wo_local_file_read(path);
  if (local == NULL)
    return;
  self->bytes_left -= (gint64)local->size + (gint64)local->n_lines * LINE_OVERHEAD;
  WoFileLine misfit = {0};
  WoSourceVerdict verdict = judge(self, &entry->file, local, &misfit);
  if (entry->local != NULL && verdict >= WO_VERDICT_OTHER_CODE)
    return;
  g_clear_pointer(&entry->local, wo_local_file_free);
  g_free(entry->file.local_path);
  entry->local = g_steal_pointer(&local);
  entry->file.local_path = g_strdup(path);
  entry->file.verdict = verdict;
  entry->file.misfit = misfit;
}

static void find_local_file(WoSourceFiles *self, Entry *entry)
{
  g_auto(GStrv) candidates = wo_path_map_list_candidates(self->path_map, entry->file.path);
  for (gsize i = 0; candidates[i] != NULL && self->bytes_left > 0; i++) {
    if (entry->local == NULL || wo_source_file_has_changed(&entry->file))
      try_local_file(self, entry, candidates[i]);
  }
}

/* The lines that frames name beyond the file's end stay, so that their memory is not lost. */
static void take_local_lines(WoSourceFile *file, const WoLocalFile *local)
{
  for (guint32 i = 0; i < local->n_lines; i++)
    wo_vector_push(&file->lines, (WoFileLine){i + 1, local->lines[i]});
  merge_lines(file);
  file->origin = WO_SOURCE_LOCAL;
}

static void load(WoSourceFiles *self, Entry *entry)
{
  WoSourceFile *file = &entry->file;
  merge_lines(file);
  file->origin = find_recorded_origin(file);
  if (file->origin != WO_SOURCE_RECORDED)
    find_local_file(self, entry);
  /* A few true lines are better than a whole file of wrong ones. */
  gboolean keeps_excerpt = file->origin == WO_SOURCE_EXCERPT && wo_source_file_has_changed(file);
  if (entry->local != NULL && !keeps_excerpt)
    take_local_lines(file, entry->local);
  entry->is_loaded = TRUE;
}

const WoSourceFile *wo_source_files_get(WoSourceFiles *self, const char *path)
{
  g_mutex_lock(&self->lock);
  if (self->entries == NULL)
    index_snapshot(self);
  Entry *entry = ensure_entry(self, path);
  if (!entry->is_loaded)
    load(self, entry);
  g_mutex_unlock(&self->lock);
  return &entry->file;
}

guint32 wo_source_file_find_line(const WoSourceFile *self, gint64 line)
{
  if (self->lines.len == 0 || line <= 0 || line > G_MAXUINT32)
    return WO_NONE;
  const WoFileLine *found = bsearch(&(WoFileLine){(guint32)line}, self->lines.data, self->lines.len,
                                    sizeof(WoFileLine), compare_numbers);
  return found != NULL ? (guint32)(found - self->lines.data) : WO_NONE;
}

const char *wo_source_files_get_line(WoSourceFiles *self, const char *path, gint64 line,
                                     gboolean *may_differ)
{
  *may_differ = FALSE;
  const char *recorded = wo_symbols_source_line(&self->snapshot->symbols, path, line);
  if (recorded != NULL || path == NULL)
    return recorded;
  const WoSourceFile *file = wo_source_files_get(self, path);
  guint32 index = wo_source_file_find_line(file, line);
  if (index == WO_NONE || wo_source_file_has_changed(file))
    return NULL;
  *may_differ = file->verdict == WO_VERDICT_NEWER;
  return file->lines.data[index].text;
}

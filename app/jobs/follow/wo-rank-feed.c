#include "jobs/follow/wo-rank-feed.h"

#include "jobs/follow/wo-feed.h"

#include <glib/gstdio.h>

/* Each takes some megabytes. Any further ranks are read from their start in every round. */
#define MAX_OPEN_FEEDS 32

/* Only the thread that reads its file uses it. */
typedef struct {
  WoFeed *feed; /* while the job runs */
  guint64 revision;
  GStatBuf status; /* of a finished file when it was read */
  WoRank rank;     /* without a path or a name; it has no summary if the file was never read */
  GError *error;
} Entry;

struct WoRankFeed {
  GStrv paths;
  WoFrameRules rules;
  WoRankRecipe recipe;
  GMutex round;
  GMutex table;
  GHashTable *entries; /* by path */
  int n_open;
};

static void free_entry(gpointer data)
{
  Entry *entry = data;
  g_clear_pointer(&entry->feed, wo_feed_free);
  wo_rank_clear(&entry->rank);
  g_clear_error(&entry->error);
  g_free(entry);
}

static Entry *ensure_entry(WoRankFeed *self, const char *path)
{
  g_mutex_lock(&self->table);
  Entry *entry = g_hash_table_lookup(self->entries, path);
  if (entry == NULL) {
    entry = g_new0(Entry, 1);
    g_hash_table_insert(self->entries, g_strdup(path), entry);
  }
  g_mutex_unlock(&self->table);
  return entry;
}

static void close_feed(WoRankFeed *self, Entry *entry)
{
  if (entry->feed != NULL)
    g_atomic_int_add(&self->n_open, -1);
  g_clear_pointer(&entry->feed, wo_feed_free);
}

static void keep_snapshot(const WoRankFeed *self, Entry *entry, const WoRank *named,
                          const WoSnapshot *snapshot)
{
  wo_rank_clear(&entry->rank);
  entry->rank = (WoRank){.rank = named->rank, .step = named->step};
  wo_rank_examine(&entry->rank, snapshot, &self->recipe);
}

static gboolean follow(WoRankFeed *self, Entry *entry, const WoRank *named,
                       GCancellable *cancellable, GError **error)
{
  gboolean is_new = entry->feed == NULL;
  if (is_new)
    entry->feed = wo_feed_open(named->path, error);
  if (entry->feed == NULL)
    return FALSE;
  gboolean is_one_too_many = is_new && g_atomic_int_add(&self->n_open, 1) >= MAX_OPEN_FEEDS;

  gboolean is_read = wo_feed_poll(entry->feed, cancellable, error);
  guint64 revision = wo_feed_get_status(entry->feed).revision;
  if (is_read && (is_new || revision != entry->revision)) {
    g_autoptr(WoSnapshot) snapshot = wo_feed_take_snapshot(entry->feed, error);
    is_read = snapshot != NULL;
    if (is_read)
      keep_snapshot(self, entry, named, snapshot);
  }
  entry->revision = revision;
  /* Even if it has ended meanwhile, the next round has to read all of it. */
  entry->rank.is_running = TRUE;
  if (is_one_too_many || !is_read)
    close_feed(self, entry);
  return is_read;
}

static gboolean is_unchanged(const Entry *entry, const GStatBuf *status)
{
  gboolean is_known = entry->error != NULL || entry->rank.summary != NULL;
  return is_known && !entry->rank.is_running && status->st_size == entry->status.st_size &&
         status->st_mtim.tv_sec == entry->status.st_mtim.tv_sec &&
         status->st_mtim.tv_nsec == entry->status.st_mtim.tv_nsec;
}

static void load(WoRankFeed *self, Entry *entry, const WoRank *named, const WoLoadOptions *options)
{
  close_feed(self, entry);
  g_autoptr(WoSnapshot) snapshot = wo_load_path(named->path, options, &entry->error);
  entry->rank.is_running = FALSE;
  if (snapshot != NULL)
    keep_snapshot(self, entry, named, snapshot);
}

static gboolean read_rank(WoRank *rank, const WoLoadOptions *options, gpointer feed, GError **error)
{
  WoRankFeed *self = feed;
  Entry *entry = ensure_entry(self, rank->path);
  GStatBuf status = {0};
  gboolean is_known = g_stat(rank->path, &status) == 0 && is_unchanged(entry, &status);
  /* A recording that was met while it was being made can become readable at the same size. */
  gboolean is_live = (!is_known || entry->error != NULL) && wo_feed_is_live(rank->path);
  if (is_live || !is_known) {
    g_clear_error(&entry->error);
    if (is_live)
      follow(self, entry, rank, options->cancellable, &entry->error);
    else
      load(self, entry, rank, options);
    entry->status = g_cancellable_is_cancelled(options->cancellable) ? (GStatBuf){0} : status;
  }
  if (entry->error != NULL) {
    g_propagate_error(error, g_error_copy(entry->error));
    return FALSE;
  }

  WoRank named = *rank;
  *rank = entry->rank;
  rank->path = named.path;
  rank->name = named.name;
  g_ptr_array_ref(rank->warnings);
  wo_rank_summary_ref(rank->summary);
  return TRUE;
}

WoRanks *wo_rank_feed_read(WoRankFeed *self, const WoLoadOptions *options, GError **error)
{
  g_mutex_lock(&self->round);
  WoRanks *ranks = wo_ranks_read((const char *const *)self->paths, (WoRankReader){read_rank, self},
                                 options, error);
  g_mutex_unlock(&self->round);
  return ranks;
}

static const char *const *copy_paths(const char *const *paths)
{
  return (const char *const *)g_strdupv((GStrv)paths);
}

WoRankFeed *wo_rank_feed_new(const char *const *paths, const WoRankRecipe *recipe)
{
  WoRankFeed *self = g_atomic_rc_box_new0(WoRankFeed);
  self->paths = g_strdupv((GStrv)paths);
  if (recipe->rules != NULL)
    self->rules = (WoFrameRules){copy_paths(recipe->rules->user_paths),
                                 copy_paths(recipe->rules->library_paths)};
  self->recipe = (WoRankRecipe){&self->rules, recipe->add_curves};
  g_mutex_init(&self->round);
  g_mutex_init(&self->table);
  self->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
  return self;
}

WoRankFeed *wo_rank_feed_ref(WoRankFeed *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_feed(gpointer data)
{
  WoRankFeed *self = data;
  g_hash_table_unref(self->entries);
  g_mutex_clear(&self->round);
  g_mutex_clear(&self->table);
  g_strfreev((GStrv)self->rules.user_paths);
  g_strfreev((GStrv)self->rules.library_paths);
  g_strfreev(self->paths);
}

void wo_rank_feed_unref(WoRankFeed *self)
{
  g_atomic_rc_box_release_full(self, clear_feed);
}

const WoFrameRules *wo_rank_feed_get_rules(const WoRankFeed *self)
{
  return &self->rules;
}

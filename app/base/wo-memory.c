#include "base/wo-memory.h"

#include "base/wo-error.h"
#include "base/wo-text.h"

#include <glib/gi18n.h>
#include <string.h>
#include <sys/mman.h>

#define UNKNOWN G_MAXUINT64
/* So that small files never pay for asking. Reading the kernel's files costs the most. */
#define LEAST_TO_PROBE ((guint64)8 * WO_MIB)
#define LEAST_TO_LOOK_UP ((guint64)128 * WO_MIB)
/* The first version of control groups writes "no limit" as a huge number. */
#define NO_LIMIT ((guint64)1 << 62)

typedef struct {
  const char *controller; /* as it stands in /proc/self/cgroup */
  const char *mount;
  const char *limit_file;
  const char *usage_file;
  const char *cache_keys[2]; /* in memory.stat: page cache, which the kernel gives up on demand */
} Hierarchy;

static const Hierarchy hierarchies[] = {
    {"::", "sys/fs/cgroup", "memory.max", "memory.current", {"\nactive_file", "\ninactive_file"}},
    {":memory:",
     "sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"\ntotal_active_file", "\ntotal_inactive_file"}},
};

static char *read_text(const char *folder, const char *name)
{
  g_autofree char *path = g_build_filename(folder, name, NULL);
  char *text = NULL;
  return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static guint64 number_after(const char *text, const char *key, guint64 fallback)
{
  const char *found = strstr(text, key);
  if (found == NULL)
    return fallback;
  char *end;
  guint64 number = g_ascii_strtoull(found + strlen(key), &end, 10);
  return end > found + strlen(key) ? number : fallback;
}

static guint64 left_on_machine(const char *root)
{
  g_autofree char *text = read_text(root, "proc/meminfo");
  guint64 kibibytes = number_after(text, "MemAvailable:", UNKNOWN);
  if (kibibytes == UNKNOWN)
    return UNKNOWN;
  return (kibibytes + number_after(text, "SwapFree:", 0)) * WO_KIB;
}

static guint64 left_in_group(const Hierarchy *hierarchy, const char *folder)
{
  g_autofree char *limit_text = read_text(folder, hierarchy->limit_file);
  guint64 limit = number_after(limit_text, "", UNKNOWN);
  if (limit >= NO_LIMIT)
    return UNKNOWN;

  g_autofree char *usage_text = read_text(folder, hierarchy->usage_file);
  g_autofree char *statistics = read_text(folder, "memory.stat");
  guint64 used = number_after(usage_text, "", 0);
  for (gsize i = 0; i < G_N_ELEMENTS(hierarchy->cache_keys); i++) {
    guint64 cache = number_after(statistics, hierarchy->cache_keys[i], 0);
    used -= MIN(cache, used);
  }
  return limit - MIN(used, limit);
}

/* A batch scheduler puts the limit on a group some levels above the process's own. */
static guint64 left_in_hierarchy(const Hierarchy *hierarchy, const char *root,
                                 const char *memberships)
{
  const char *line = strstr(memberships, hierarchy->controller);
  if (line == NULL)
    return UNKNOWN;
  line += strlen(hierarchy->controller);
  g_autofree char *group = g_strndup(line, strcspn(line, "\n"));

  guint64 least = UNKNOWN;
  for (char *end = group + strlen(group); end != NULL; end = strrchr(group, '/')) {
    *end = '\0';
    g_autofree char *folder = g_build_filename(root, hierarchy->mount, group, NULL);
    guint64 left = left_in_group(hierarchy, folder);
    least = MIN(least, left);
  }
  return least;
}

guint64 wo_memory_available(const char *root)
{
  g_autofree char *memberships = read_text(root, "proc/self/cgroup");
  guint64 least = left_on_machine(root);
  for (gsize i = 0; i < G_N_ELEMENTS(hierarchies); i++) {
    guint64 left = left_in_hierarchy(&hierarchies[i], root, memberships);
    least = MIN(least, left);
  }
  return least;
}

/* An untouched mapping costs nothing, but counts against `ulimit` and strict overcommit. */
static gboolean can_map(gsize bytes)
{
  void *probe =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return probe != MAP_FAILED && munmap(probe, bytes) == 0;
}

gboolean wo_memory_require(guint64 bytes, GError **error)
{
  gboolean fits_limits = bytes < LEAST_TO_PROBE || can_map(bytes);
  if (fits_limits && (bytes < LEAST_TO_LOOK_UP || bytes <= wo_memory_available("/")))
    return TRUE;
  return wo_memory_fail(error);
}

gboolean wo_memory_fail(GError **error)
{
  g_set_error(error, WO_ERROR, WO_ERROR_NO_MEMORY,
              _("there is not enough free memory for this file; close other programs, use a larger "
                "machine, or record with a smaller max_entries"));
  return FALSE;
}

gboolean wo_node_budget_allows(WoNodeBudget *self, gsize n_nodes)
{
  /* A builder's tables, which double, and then the sorted and the finished tree. */
  const gsize bytes_per_node = 320;
  if (!self->is_spent && n_nodes > self->n_affordable) {
    self->n_affordable = n_nodes + n_nodes / 4;
    self->is_spent = !wo_memory_require(self->n_affordable * bytes_per_node, NULL);
  }
  return !self->is_spent;
}

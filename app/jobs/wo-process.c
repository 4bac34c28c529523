#include "jobs/wo-process.h"

#include "base/wo-text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_COMMAND_LENGTH 4096
#define MAX_ANCESTORS 256

/* The fields of `stat` that follow the name. */
enum {
  STAT_STATE = 0,
  STAT_PARENT = 1,
  STAT_START_TIME = 19
};

static char *build_path(gint64 pid, const char *name)
{
  return g_strdup_printf("/proc/%" G_GINT64_FORMAT "/%s", pid, name);
}

static char *read_file(gint64 pid, const char *name, gsize *size)
{
  g_autofree char *path = build_path(pid, name);
  char *text = NULL;
  return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

char *wo_process_read_link(gint64 pid, const char *name)
{
  g_autofree char *path = build_path(pid, name);
  return g_file_read_link(path, NULL);
}

static char *find_field(const char *status, const char *field)
{
  g_autofree char *label = g_strdup_printf("\n%s:\t", field);
  const char *found = status != NULL ? strstr(status, label) : NULL;
  if (found == NULL)
    return NULL;
  found += strlen(label);
  return g_strndup(found, strcspn(found, "\n"));
}

char *wo_process_get_status(gint64 pid, const char *field)
{
  g_autofree char *status = read_file(pid, "status", NULL);
  return find_field(status, field);
}

/* The name may hold any character, brackets too. */
static gboolean read_stat(WoProcess *self)
{
  g_autofree char *text = read_file(self->pid, "stat", NULL);
  const char *open = text != NULL ? strchr(text, '(') : NULL;
  const char *close = open != NULL ? strrchr(open, ')') : NULL;
  if (close == NULL || close[1] != ' ')
    return FALSE;
  g_auto(GStrv) fields = g_strsplit(close + 2, " ", STAT_START_TIME + 2);
  if (g_strv_length(fields) <= STAT_START_TIME)
    return FALSE;
  self->name = g_strndup(open + 1, (gsize)(close - open - 1));
  self->state = fields[STAT_STATE][0];
  self->parent = g_ascii_strtoll(fields[STAT_PARENT], NULL, 10);
  self->start_time = g_ascii_strtoull(fields[STAT_START_TIME], NULL, 10);
  return TRUE;
}

WoProcess *wo_process_new(gint64 pid)
{
  g_autofree char *status = read_file(pid, "status", NULL);
  g_autofree char *leader = find_field(status, "Tgid");
  g_autofree char *users = find_field(status, "Uid");
  if (leader == NULL || users == NULL)
    return NULL;

  g_autoptr(WoProcess) self = g_new0(WoProcess, 1);
  self->pid = g_ascii_strtoll(leader, NULL, 10);
  g_autofree char *real_and_effective = g_strdup_printf("%u\t%u\t", geteuid(), geteuid());
  self->is_ours = g_str_has_prefix(users, real_and_effective);
  return read_stat(self) ? g_steal_pointer(&self) : NULL;
}

void wo_process_free(WoProcess *self)
{
  g_free(self->name);
  g_free(self);
}

static gboolean has_ended(const WoProcess *self)
{
  return self->state == 'Z' || self->state == 'X';
}

GPtrArray *wo_process_list(void)
{
  GPtrArray *processes = g_ptr_array_new_with_free_func((GDestroyNotify)wo_process_free);
  g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
  for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
    g_autoptr(WoProcess) process =
        g_ascii_isdigit(*name) ? wo_process_new(g_ascii_strtoll(name, NULL, 10)) : NULL;
    if (process != NULL && process->is_ours && !has_ended(process))
      g_ptr_array_add(processes, g_steal_pointer(&process));
  }
  return processes;
}

gboolean wo_process_is_alive(const WoProcess *self)
{
  g_autoptr(WoProcess) now = wo_process_new(self->pid);
  return now != NULL && now->start_time == self->start_time && !has_ended(now);
}

gboolean wo_process_descends_from(gint64 pid, gint64 ancestor)
{
  for (int i = 0; i < MAX_ANCESTORS; i++) {
    g_autoptr(WoProcess) process = wo_process_new(pid);
    if (process == NULL)
      return FALSE;
    pid = process->parent;
    if (pid == ancestor)
      return TRUE;
  }
  return FALSE;
}

char *wo_process_get_command(const WoProcess *self)
{
  gsize size = 0;
  g_autofree char *bytes = read_file(self->pid, "cmdline", &size);
  if (size == 0)
    return g_strdup(self->name);
  for (gsize i = 0; i < size; i++) {
    if (bytes[i] == '\0')
      bytes[i] = ' ';
  }
  return g_strchomp(g_strndup(bytes, MIN(size, MAX_COMMAND_LENGTH)));
}

char *wo_process_get_variable(const WoProcess *self, const char *name)
{
  gsize size = 0;
  g_autofree char *variables = read_file(self->pid, "environ", &size);
  g_autofree char *prefix = g_strconcat(name, "=", NULL);
  for (gsize at = 0; at < size; at += strlen(variables + at) + 1) {
    if (g_str_has_prefix(variables + at, prefix))
      return g_strdup(variables + at + strlen(prefix));
  }
  return NULL;
}

/* The same variables as libcapture reads. */
gboolean wo_process_is_named_python(const WoProcess *self)
{
  g_autofree char *program = wo_process_read_link(self->pid, "exe");
  return program != NULL && strstr(wo_text_basename(program), "python") != NULL;
}

static void note_mapping(WoProcessMaps *maps, const char *line)
{
  const char *path = strchr(line, '/');
  if (path == NULL)
    return;
  const char *name = strrchr(path, '/') + 1;
  /* Not libpython3.so, which only forwards. */
  gboolean is_libpython = g_str_has_prefix(name, "libpython") && !strstr(name, "libpython3.so");
  gboolean is_libc = g_str_has_prefix(name, "libc.so") || g_str_has_prefix(name, "libc-2.");

  maps->has_torch |= g_str_has_prefix(name, "libtorch_python.so");
  maps->has_replaced_library |= (is_libpython || is_libc) && g_str_has_suffix(name, " (deleted)");
  if (maps->libpython == NULL && is_libpython)
    maps->libpython = g_strdup(path);
  if (maps->recording == NULL && g_str_has_suffix(name, ".whyoom") && strstr(line, " rw-s "))
    maps->recording = g_strdup(path);
}

gboolean wo_process_read_maps(const WoProcess *self, WoProcessMaps *maps)
{
  g_autofree char *path = build_path(self->pid, "maps");
  FILE *file = fopen(path, "re");
  if (file == NULL)
    return FALSE;
  char *line = NULL;
  size_t capacity = 0;
  while (getline(&line, &capacity, file) > 0)
    note_mapping(maps, g_strchomp(line));
  free(line);
  fclose(file);
  maps->is_python = maps->has_torch || maps->libpython != NULL || wo_process_is_named_python(self);
  return TRUE;
}

void wo_process_maps_clear(WoProcessMaps *maps)
{
  g_clear_pointer(&maps->libpython, g_free);
  g_clear_pointer(&maps->recording, g_free);
}

/* What /proc says about a process. Nothing here stops or changes one. */
#pragma once

#include <glib.h>

typedef struct {
  gint64 pid;
  gint64 parent;
  guint64 start_time; /* tells it from a later process with the same pid */
  char state;         /* as in ps */
  char *name;
  gboolean is_ours; /* this user's */
} WoProcess;

/* What a process has mapped. */
typedef struct {
  char *libpython; /* NULL if the interpreter is the program itself */
  gboolean is_python;
  gboolean has_torch;
  gboolean has_replaced_library; /* libc or libpython is no longer the file at its path */
  char *recording;               /* a .whyoom file that it may write */
} WoProcessMaps;

/* NULL if there is none. A thread's id gives its process. */
WoProcess *wo_process_new(gint64 pid);
void wo_process_free(WoProcess *self);
/* This user's processes, without zombies. */
GPtrArray *wo_process_list(void);
gboolean wo_process_is_alive(const WoProcess *self);
gboolean wo_process_descends_from(gint64 pid, gint64 ancestor);

/* The arguments, joined by spaces. Any bytes. */
char *wo_process_get_command(const WoProcess *self);
/* From the environment that it started with, or NULL. */
char *wo_process_get_variable(const WoProcess *self, const char *name);
/* A field of its `status` file, or NULL. */
char *wo_process_get_status(gint64 pid, const char *field);
/* Where a link such as `exe` or `ns/mnt` leads, or NULL. */
char *wo_process_read_link(gint64 pid, const char *name);
/* Cheap, but misses a program that embeds Python. */
gboolean wo_process_is_named_python(const WoProcess *self);

/* Returns FALSE, with errno set, if they cannot be read. */
gboolean wo_process_read_maps(const WoProcess *self, WoProcessMaps *maps);
void wo_process_maps_clear(WoProcessMaps *maps);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoProcess, wo_process_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoProcessMaps, wo_process_maps_clear)

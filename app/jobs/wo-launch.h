/* Runs a job with recording switched on in each of its Python processes. */
#pragma once

#include <gio/gio.h>

typedef struct {
  const char *folder;
  guint64 max_size;
  guint64 start_step;
  guint64 stop_step; /* 0: none */
  gboolean cpu;      /* record CPU tensors even beside a GPU's */
} WoLaunchOptions;

/* A file that the job has left. */
typedef struct {
  char *path;
  gboolean is_dump; /* of PyTorch's own history, where it could not be recorded */
  gboolean has_oom;
  gboolean died_of_oom; /* not known of a dump */
} WoLaunchOutput;

typedef struct WoLaunch WoLaunch;

/* Called while the job runs, soon after each of its processes has begun a recording. */
typedef void (*WoLaunchRecorded)(const char *path, gpointer user_data);

/* The folder of the `whyoom` Python package that came with this program. */
char *wo_launch_find_package(GError **error);

/* From here on the signals that a job may be sent are blocked, and wo_launch_wait() passes them on.
 * A command that cannot be run gives an error of G_SPAWN_ERROR. */
WoLaunch *wo_launch_start(char **command, const WoLaunchOptions *options, GError **error);
/* Returns the job's wait status. `on_recorded` may be NULL. */
int wo_launch_wait(WoLaunch *self, WoLaunchRecorded on_recorded, gpointer user_data);
/* Of WoLaunchOutput, oldest first. Before that it brings the recordings of killed processes to
 * their place, corrects the ranks in their names, and notes the job's end in its own. */
GArray *wo_launch_collect(WoLaunch *self);
void wo_launch_free(WoLaunch *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoLaunch, wo_launch_free)

/* A file that appears whole or not at all: it is written under a temporary name and renamed.
 * It also carries the progress and cancellation of whatever is being written into it. */
#pragma once

#include <gio/gio.h>

/* Called on the writing thread, with a fraction that never decreases. */
typedef void (*WoOutputProgress)(double fraction, gpointer user_data);

typedef struct {
  /* Paths that must not be replaced under any of their names; "-" is standard input.
   * NULL-terminated, or NULL. */
  const char *const *inputs;
  GCancellable *cancellable;
  WoOutputProgress progress;
  gpointer progress_data;
} WoOutputOptions;

typedef struct WoOutput WoOutput;

/* A symbolic link is followed. A pipe or a device has no contents to keep, and is written directly.
 * An error's message gives the cause; the caller names the file. */
WoOutput *wo_output_open(const char *path, const WoOutputOptions *options, GError **error);
/* Whether opening would work, for failing before a long job. It leaves nothing behind. */
gboolean wo_output_check(const char *path, const WoOutputOptions *options, GError **error);
/* Without a successful commit, leaves everything as it was. */
void wo_output_free(WoOutput *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoOutput, wo_output_free)

/* All three fail once the work is cancelled. Writing is not buffered. */
gboolean wo_output_write(WoOutput *self, const void *data, gsize size, GError **error);
gboolean wo_output_advance(WoOutput *self, double fraction, GError **error);
gboolean wo_output_commit(WoOutput *self, GError **error);

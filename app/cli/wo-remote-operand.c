#include "cli/wo-remote-operand.h"

#include "cli/wo-progress-line.h"
#include "jobs/remote/wo-remote-copy.h"

#include <glib/gi18n.h>
#include <signal.h>
#include <stdlib.h>

static GHashTable *copies; /* by operand */

static void remove_copies(void)
{
  g_hash_table_unref(copies);
}

/* The thread inherits the mask. A signal must reach the one that watches for it. */
static WoRemoteCopy *start_without_signals(const char *address)
{
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  WoRemoteCopy *copy = wo_remote_copy_start(address);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return copy;
}

/* Nothing is shown while ssh may be asking for a password on the same line. */
static void show_progress(double fraction, gpointer line)
{
  if (fraction >= 0)
    wo_progress_line_show(fraction, line);
}

const char *wo_remote_operand_locate(const char *operand, GCancellable *cancellable, GError **error)
{
  if (!wo_is_address(operand))
    return operand;
  if (copies == NULL) {
    copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                   (GDestroyNotify)wo_remote_copy_unref);
    atexit(remove_copies);
  }
  if (!g_hash_table_contains(copies, operand))
    g_hash_table_insert(copies, g_strdup(operand), start_without_signals(operand));

  WoProgressLine line = wo_progress_line_begin();
  line.activity = _("Fetching…");
  WoLoadOptions options = {cancellable, show_progress, &line};
  const char *path = wo_remote_copy_wait(g_hash_table_lookup(copies, operand), &options, error);
  wo_progress_line_erase(&line);
  return path;
}

#pragma once

#include "jobs/attach/wo-attach.h"
#include "jobs/wo-process.h"

/* Both return FALSE. */
gboolean wo_attach_fail(GError **error, GIOErrorEnum code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
gboolean wo_attach_fail_forbidden(GError **error);
/* Fails, naming the debugger, if the process has one. */
gboolean wo_attach_check_untraced(gint64 pid, GError **error);

/* One try at reaching one process. */
typedef struct {
  WoProcess *process;
  WoProcessMaps maps;
  char *package;
  double timeout_seconds;
  gint64 deadline; /* in monotonic time */
  GCancellable *cancellable;
  int turn; /* a locked descriptor, or -1 */
} WoApproach;

/* Waits until no other command is dealing with the process. Others then wait until this is cleared.
 */
gboolean wo_approach_take_turn(WoApproach *self, gint64 pid, GError **error);
/* Fails with what to do, if the process cannot be reached. `folder` is NULL for detaching. */
gboolean wo_approach_check(WoApproach *self, gint64 pid, const char *folder, GError **error);
void wo_approach_clear(WoApproach *self);
/* Sleeps for a moment. Fails on cancellation, at the deadline, and if the process has ended. */
gboolean wo_approach_pause(const WoApproach *self, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoApproach, wo_approach_clear)

/* Both have the main thread start the package's _injected.py when it next runs bytecode. The first
 * fails with G_IO_ERROR_NOT_SUPPORTED where the second is worth a try. */
gboolean wo_knock_with_python(const WoApproach *approach, GError **error);
gboolean wo_knock_with_gdb(const WoApproach *approach, GError **error);

/* A program that does the knocking. It is out of reach of the terminal's Ctrl-C. */
typedef struct {
  GPid pid; /* 0 once it has ended */
  int status;
  int input;
  int output;
} WoKnocker;

#define WO_KNOCKER_INIT                                                                            \
  {                                                                                                \
    .input = -1, .output = -1                                                                      \
  }

gboolean wo_knocker_start(WoKnocker *self, const char *const *arguments, char **environment,
                          GError **error);
void wo_knocker_send(const WoKnocker *self, const char *text);
void wo_knocker_end_input(const WoKnocker *self);
/* All that it has written so far, on either stream. */
char *wo_knocker_read(const WoKnocker *self);
/* Returns whether it has ended. */
gboolean wo_knocker_wait(WoKnocker *self, int seconds);
void wo_knocker_kill(WoKnocker *self);
/* Kills it if need be. */
void wo_knocker_clear(WoKnocker *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoKnocker, wo_knocker_clear)

/* Asks the process, and waits for its answer. `options` is NULL for detaching. */
gboolean wo_request_make(const WoApproach *approach, const WoAttachOptions *options,
                         WoAttachment *result, GError **error);

/* What the file holds from that offset on, with a zero after it. */
GString *wo_read_to_end(int fd, off_t offset);

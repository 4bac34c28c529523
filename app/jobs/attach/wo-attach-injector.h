/* A program that has the job run our code: its own Python, or gdb. It is out of reach of the
 * terminal's Ctrl-C. */
#pragma once

#include <glib.h>

typedef struct {
  GPid pid; /* 0 once it has ended */
  int status;
  int input;
  int output;
} WoInjector;

#define WO_INJECTOR_INIT                                                                           \
  {                                                                                                \
    .input = -1, .output = -1                                                                      \
  }

gboolean wo_injector_start(WoInjector *self, const char *const *arguments, char **environment,
                           GError **error);
void wo_injector_send(const WoInjector *self, const char *text);
void wo_injector_end_input(const WoInjector *self);
/* All that it has written so far, on either stream. */
char *wo_injector_read(const WoInjector *self);
/* Returns whether it has ended. */
gboolean wo_injector_wait(WoInjector *self, int seconds);
void wo_injector_kill(WoInjector *self);
/* Kills it if need be. */
void wo_injector_clear(WoInjector *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoInjector, wo_injector_clear)

/* What the file holds from that offset on, with a zero after it. */
GString *wo_read_to_end(int fd, off_t offset);

#include "writer/wc-spool.h"

#include "format/wc-copy.h"
#include "writer/wc-message.h"
#include "writer/wc-thread.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  WcThread thread;
  WcOutputPath output;
  int source;
  int error;
} Delivery;

static void *deliver(void *data)
{
  Delivery *self = data;
  wc_thread_enter();
  self->error = wc_copy_ended_recording(self->source, self->output.path, wc_note_progress);
  close(self->source);
  if (self->error == 0)
    unlink(self->output.spool);
  wc_thread_unref(&self->thread);
  return NULL;
}

static void *remove_copy(void *data)
{
  Delivery *self = data;
  wc_thread_enter();
  unlink(self->output.path);
  wc_thread_unref(&self->thread);
  return NULL;
}

/* Returns an errno value, which is EINPROGRESS if the thread was left behind. */
static int run_on_thread(void *(*function)(void *), const WcOutputPath *output, int source)
{
  Delivery *self = calloc(1, sizeof *self);
  if (self != NULL) {
    self->output = *output;
    self->source = source;
  }
  if (self == NULL || !wc_thread_start(&self->thread, function)) {
    free(self);
    close(source);
    return EAGAIN;
  }
  int code =
      wc_thread_join_or_detach(&self->thread, wc_timeouts.for_remote) ? self->error : EINPROGRESS;
  wc_thread_unref(&self->thread);
  return code;
}

void wc_spool_deliver(const WcOutputPath *output, int fd)
{
  int code = run_on_thread(deliver, output, fd);
  if (code == EINPROGRESS)
    wc_complain("the copy to %s has stalled. Until it ends, the whole recording is at %s",
                output->path, output->spool);
  else if (code != 0)
    wc_complain("could not copy the recording to %s; it is at %s", output->path, output->spool);
}

/* While a copy may still arrive, the name must stay taken, or a later recording could get it. */
void wc_spool_discard(const WcOutputPath *output, bool is_copying)
{
  unlink(output->spool);
  if (is_copying || run_on_thread(remove_copy, output, -1) != 0)
    wc_complain("could not remove the unused recording %s: its folder does not answer",
                output->path);
}

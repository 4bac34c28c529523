/* How the job ended. That goes into the header, which has room however full the recording is. */
#include "writer/wc-ending.h"

#include "wc-private-api.h"
#include "writer/wc-background.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  const char *next;
  const char *end;
} Fields;

static const char *take_field(Fields *self)
{
  const char *field = self->next;
  self->next += strlen(field) + 1;
  return field;
}

static void describe_frames(const WcStack *stack, WcSymbols *symbols)
{
  Fields fields = *(const Fields *)stack->data;
  while (fields.next < fields.end) {
    const char *file = take_field(&fields);
    const char *function = take_field(&fields);
    wc_symbols_push_frame(symbols, file, function, (int)strtol(take_field(&fields), NULL, 10));
  }
}

void whyoom_private_add_oom(int device, uint64_t size, uint64_t device_free, const char *frames,
                            size_t length)
{
  Fields fields = {frames, frames + length};
  WcEvent event = {
      .entry = {device_free, size, .type = WC_OOM, .device = (uint8_t)device},
      .stack = {wc_hash_bytes(0, frames, length) | 1, describe_frames, &fields},
  };
  wc_recorder_add(&event);
}

void whyoom_private_set_exception(int kind, int device, const char *text, size_t length)
{
  if (!wc_lock_or_give_up(&wc_session.lock))
    return;
  if (wc_recorder_is_on() && wc_session.state != WC_ARMED && length < WC_EXCEPTION_TEXT_SIZE) {
    WcEnding *ending = &wc_session.store.file.header->ending;
    wc_publish(ending->exception, WC_EXCEPTION_NONE);
    memset(ending->text, 0, sizeof ending->text);
    memcpy(ending->text, text, length);
    ending->device = (uint32_t)device;
    wc_publish(ending->exception, (uint32_t)kind);
  }
  pthread_mutex_unlock(&wc_session.lock);
}

/* By now the recording may be closed, so its file is opened anew. A remote copy is left to
 * `whyoom run`, since a file server must not hold up the exit. */
static void note_exit(int status, void *unused)
{
  if (wc_is_inside || pthread_mutex_trylock(&wc_session.control) != 0)
    return;
  const WcPlace *place = &wc_session.place;
  wc_ending_write_exit(place->spool[0] != '\0' ? place->spool : place->path, getpid(),
                       WC_EXIT_STATUS | (status & WC_EXIT_CODE_MASK));
  pthread_mutex_unlock(&wc_session.control);
}

void wc_ending_watch_exit(void)
{
  on_exit(note_exit, NULL);
}

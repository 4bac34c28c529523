/* The exported functions that need nothing of PyTorch. */
#include "wc-private-api.h"
#include "writer/wc-output-path.h"
#include "writer/wc-recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int whyoom_private_start(const char *folder, uint64_t max_size, uint64_t n_steps, bool is_lazy,
                         bool cpu_yields)
{
  return wc_recorder_start(&(WcOptions){folder, max_size, n_steps, is_lazy, cpu_yields});
}

int whyoom_start(const char *folder, uint64_t max_size)
{
  int before = errno;
  int code = whyoom_private_start(folder, max_size, 0, false, false);
  errno = code != 0 ? code : before;
  return code != 0 ? -1 : 0;
}

void whyoom_stop(void)
{
  wc_recorder_stop();
}

void whyoom_private_discard(void)
{
  wc_recorder_discard();
}

bool whyoom_private_is_on(void)
{
  return wc_recorder_is_on();
}

size_t whyoom_get_path(char *buffer, size_t size)
{
  return wc_recorder_get_path(buffer, size);
}

static void describe_site(const WcStack *stack, WcSymbols *symbols)
{
  const WhyoomSite *site = stack->data;
  wc_symbols_push_frame(symbols, site->file, site->function, site->line);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
  return wc_hash_bytes(hash, text, text != NULL ? strlen(text) : 0);
}

static WcStack stack_of(const WhyoomSite *site)
{
  if (site == NULL)
    return wc_python_stack();
  uint64_t key = hash_text(hash_text((uint64_t)site->line, site->file), site->function);
  return (WcStack){key | 1, describe_site, site};
}

static void record(WcEntry entry, int device, const void *stream, const WhyoomSite *site)
{
  if (!wc_recorder_is_on() || device < WHYOOM_CPU || device >= WC_CPU)
    return;
  entry.device = device == WHYOOM_CPU ? WC_CPU : (uint8_t)device;
  WcEvent event = {
      .entry = entry,
      .queue = {(uintptr_t)stream},
      .stack = stack_of(site),
      .remembers_size = entry.type == WC_ALLOC || entry.type == WC_FREE,
  };
  wc_recorder_add(&event);
}

void whyoom_record_alloc(int device, const void *address, size_t size, size_t block_size,
                         const void *stream, const WhyoomSite *site)
{
  uint32_t slack = wc_slack(size, block_size > size ? block_size : size);
  record((WcEntry){(uintptr_t)address, size, .slack = slack, .type = WC_ALLOC}, device, stream,
         site);
}

void whyoom_record_free(int device, const void *address, const WhyoomSite *site)
{
  record((WcEntry){(uintptr_t)address, .type = WC_FREE}, device, NULL, site);
}

void whyoom_record_segment_alloc(int device, const void *address, size_t size, const void *stream,
                                 const WhyoomSite *site)
{
  record((WcEntry){(uintptr_t)address, size, .type = WC_SEGMENT_ALLOC}, device, stream, site);
}

void whyoom_record_segment_free(int device, const void *address, size_t size,
                                const WhyoomSite *site)
{
  record((WcEntry){(uintptr_t)address, size, .type = WC_SEGMENT_FREE}, device, NULL, site);
}

void whyoom_record_oom(int device, size_t size, size_t device_free, const void *stream,
                       const WhyoomSite *site)
{
  record((WcEntry){device_free, size, .type = WC_OOM}, device, stream, site);
}

void whyoom_step(void)
{
  wc_recorder_step();
}

void whyoom_range_begin(const char *name)
{
  wc_recorder_mark(WC_RANGE_BEGIN, name);
}

void whyoom_range_end(const char *name)
{
  wc_recorder_mark(WC_RANGE_END, name);
}

void whyoom_private_add_property(const char *text)
{
  wc_recorder_add_property(text);
}

bool whyoom_private_add_cell(const char *file, uint32_t number, uint32_t n_lines_above,
                             uint64_t time_us)
{
  return wc_recorder_add_cell((WcCell){time_us, 0, number, n_lines_above}, file);
}

const char *whyoom_private_enable_stacks(int minor, const WcKnownFrame *frames, size_t count)
{
  return wc_python_enable(minor, frames, count);
}

void whyoom_private_set_rank(int rank)
{
  wc_output_path_set_rank(rank);
}

void whyoom_private_tell_runner(const char *first, const char *second)
{
  wc_tell_runner(first, second);
}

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
  wc_recorder_set_exception(kind, device, text, length);
}

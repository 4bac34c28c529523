#include "writer/wc-symbols.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* About 200,000 distinct stacks of 70 frames. */
#define MAX_BUDGET ((uint64_t)64 << 20)
#define MAX_PROPERTY 8192

void wc_symbols_init(WcSymbols *self, WcStore *store, uint64_t max_size)
{
  uint64_t budget = max_size / 5 < MAX_BUDGET ? max_size / 5 : MAX_BUDGET;
  *self = (WcSymbols){.store = store, .bytes_left = budget, .name_bytes_left = budget / 8};
}

void wc_symbols_clear(WcSymbols *self)
{
  wc_map_clear(&self->numbers);
}

static uint32_t write_symbol(WcSymbols *self, WcSymbolKind kind, const void *bytes, size_t size)
{
  uint64_t span = wc_symbol_span((uint32_t)size);
  if (span > self->bytes_left ||
      !wc_store_append_symbol(self->store, kind, bytes, (uint32_t)size)) {
    self->bytes_left = 0;
    wc_store_add_flag(self->store, WC_FLAG_SYMBOLS_LOST);
    return 0;
  }
  self->bytes_left -= span;
  return ++self->counts[kind];
}

static uint32_t remember(WcSymbols *self, uint64_t key, uint32_t number)
{
  /* Without the memory for this, the symbol is merely written again. */
  if (number != 0)
    wc_map_put(&self->numbers, key, number);
  return number;
}

static uint32_t intern(WcSymbols *self, WcSymbolKind kind, const void *bytes, size_t size)
{
  uint64_t key = wc_hash_bytes(kind, bytes, size);
  uint32_t number = (uint32_t)wc_map_get(&self->numbers, key);
  return number != 0 ? number : remember(self, key, write_symbol(self, kind, bytes, size));
}

static uint32_t add_string(WcSymbols *self, const char *text)
{
  return text != NULL ? intern(self, WC_SYMBOL_STRING, text, strnlen(text, WC_MAX_TEXT)) : 0;
}

void wc_symbols_push_frame(WcSymbols *self, const char *file, const char *function, int line)
{
  if (self->depth == WC_MAX_DEPTH)
    return;
  WcFrame frame = {.line = line};
  frame.file = add_string(self, file);
  frame.function = add_string(self, function);
  self->frames[self->depth++] = intern(self, WC_SYMBOL_FRAME, &frame, sizeof frame);
}

uint32_t wc_symbols_add_stack(WcSymbols *self, const WcStack *stack)
{
  if (stack->key == 0)
    return 0;
  uint32_t number = (uint32_t)wc_map_get(&self->numbers, stack->key);
  if (number != 0)
    return number;
  if (self->bytes_left == 0) {
    wc_store_add_flag(self->store, WC_FLAG_SYMBOLS_LOST);
    return 0;
  }

  /* Many keys can stand for one stack, so each is paid for too. */
  self->bytes_left -= self->bytes_left < sizeof(WcSlot) ? self->bytes_left : sizeof(WcSlot);
  self->depth = 0;
  stack->describe(stack, self);
  number = intern(self, WC_SYMBOL_STACK, self->frames, self->depth * sizeof *self->frames);
  return remember(self, stack->key, number);
}

uint32_t wc_symbols_add_name(WcSymbols *self, const char *name)
{
  size_t size = strnlen(name, WC_MAX_TEXT);
  uint64_t span = wc_symbol_span((uint32_t)size);
  uint32_t known =
      (uint32_t)wc_map_get(&self->numbers, wc_hash_bytes(WC_SYMBOL_STRING, name, size));
  if (known != 0 || span > self->name_bytes_left)
    return known;
  self->name_bytes_left -= span;
  return add_string(self, name);
}

uint16_t wc_symbols_add_queue(WcSymbols *self, const WcQueue *queue)
{
  static const WcQueue plain = {0};
  if (memcmp(queue, &plain, sizeof plain) == 0)
    return 0;
  uint32_t number = intern(self, WC_SYMBOL_QUEUE, queue, sizeof *queue);
  return number <= UINT16_MAX ? (uint16_t)number : 0;
}

uint16_t wc_symbols_add_thread(WcSymbols *self)
{
  char name[16] = "";
  char text[48];
  prctl(PR_GET_NAME, name);
  int size = snprintf(text, sizeof text, "%s (%ld)", name, syscall(SYS_gettid));
  /* A server may start a thread for each request; those must not use up the room for stacks. */
  uint64_t span = wc_symbol_span((uint32_t)size);
  if (self->counts[WC_SYMBOL_THREAD] == UINT16_MAX || span > self->name_bytes_left)
    return 0;
  self->name_bytes_left -= span;
  return (uint16_t)write_symbol(self, WC_SYMBOL_THREAD, text, (size_t)size);
}

void wc_symbols_add_property(WcSymbols *self, const char *text)
{
  write_symbol(self, WC_SYMBOL_PROPERTY, text, strnlen(text, MAX_PROPERTY));
}

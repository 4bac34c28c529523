#include "writer/wc-symbols.h"

#include <stdio.h>
#include <stdlib.h>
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
  *self = (WcSymbols){.store = store, .bytes_left = budget};
  self->share_bytes_left[WC_SHARE_NAMES] = budget / 8;
  self->share_bytes_left[WC_SHARE_FACTS] = budget / 2;
  self->share_bytes_left[WC_SHARE_HOLDERS] = budget / 8;
  self->share_bytes_left[WC_SHARE_SOURCE] =
      budget / 8 < WC_MAX_SOURCE_SIZE ? budget / 8 : WC_MAX_SOURCE_SIZE;
}

void wc_symbols_clear(WcSymbols *self)
{
  wc_map_clear(&self->numbers);
  free(self->new_lines);
  self->new_lines = NULL;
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

static void list_new_line(WcSymbols *self, const char *file, int line)
{
  if (self->new_lines == NULL)
    self->new_lines = malloc(WC_MAX_NEW_LINES_SIZE);
  if (self->new_lines == NULL)
    return;
  size_t room = WC_MAX_NEW_LINES_SIZE - self->new_lines_size;
  size_t length = (size_t)snprintf(self->new_lines + self->new_lines_size, room, "%d %.*s", line,
                                   WC_MAX_TEXT, file);
  if (length < room)
    self->new_lines_size += length + 1;
}

void wc_symbols_push_frame(WcSymbols *self, const char *file, const char *function, int line)
{
  if (self->depth == WC_MAX_DEPTH)
    return;
  WcFrame frame = {.line = line};
  frame.file = add_string(self, file);
  frame.function = add_string(self, function);
  uint32_t n_before = self->counts[WC_SYMBOL_FRAME];
  self->frames[self->depth++] = intern(self, WC_SYMBOL_FRAME, &frame, sizeof frame);
  if (self->counts[WC_SYMBOL_FRAME] > n_before && file != NULL && line > 0)
    list_new_line(self, file, line);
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

uint32_t wc_symbols_write(WcSymbols *self, WcShare share, WcSymbolKind kind, const void *bytes,
                          size_t size)
{
  uint64_t span = wc_symbol_span((uint32_t)size);
  if (span > self->share_bytes_left[share]) {
    if (share == WC_SHARE_FACTS)
      wc_store_add_flag(self->store, WC_FLAG_FACTS_LOST);
    return 0;
  }
  self->share_bytes_left[share] -= span;
  return write_symbol(self, kind, bytes, size);
}

uint32_t wc_symbols_intern(WcSymbols *self, WcShare share, WcSymbolKind kind, const void *bytes,
                           size_t size)
{
  uint64_t key = wc_hash_bytes(kind, bytes, size);
  uint32_t number = (uint32_t)wc_map_get(&self->numbers, key);
  return number != 0 ? number
                     : remember(self, key, wc_symbols_write(self, share, kind, bytes, size));
}

uint32_t wc_symbols_add_text(WcSymbols *self, WcShare share, const char *text)
{
  if (text == NULL)
    return 0;
  return wc_symbols_intern(self, share, WC_SYMBOL_STRING, text, strnlen(text, WC_MAX_TEXT));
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
  if (self->counts[WC_SYMBOL_THREAD] == UINT16_MAX)
    return 0;
  return (uint16_t)wc_symbols_write(self, WC_SHARE_NAMES, WC_SYMBOL_THREAD, text, (size_t)size);
}

void wc_symbols_add_property(WcSymbols *self, const char *text)
{
  write_symbol(self, WC_SYMBOL_PROPERTY, text, strnlen(text, MAX_PROPERTY));
}

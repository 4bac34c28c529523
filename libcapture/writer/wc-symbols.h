/* Writes each symbol once, and knows its number after that. Only hashes are kept. Past a budget,
 * new ones get the number 0, so that an endless job stays bounded. */
#pragma once

#include "format/wc-map.h"
#include "writer/wc-store.h"

#define WC_MAX_DEPTH 512
#define WC_MAX_TEXT 1024
#define WC_MAX_NEW_LINES_SIZE ((size_t)1 << 20)

/* Parts of the budget, so that no one kind of symbol can use up the room for stacks. */
typedef enum {
  WC_SHARE_NAMES, /* ranges may be named after each step, and threads started for each request */
  WC_SHARE_FACTS,
  WC_SHARE_SOURCE,
  WC_SHARE_HOLDERS,
  WC_N_SHARES,
} WcShare;

typedef struct {
  WcStore *store;
  WcMap numbers;
  uint32_t counts[WC_N_SYMBOL_KINDS];
  uint64_t bytes_left;
  uint64_t share_bytes_left[WC_N_SHARES];
  uint32_t frames[WC_MAX_DEPTH];
  uint32_t depth;
  /* "LINE FILE" and a zero byte for each new frame, until someone takes them to add their source.
   */
  char *new_lines;
  size_t new_lines_size;
} WcSymbols;

/* A stack is known by its key. Its frames are asked for only when the key is new. */
typedef struct WcStack WcStack;
struct WcStack {
  uint64_t key; /* 0: no stack */
  /* Calls wc_symbols_push_frame() for each frame, innermost first. */
  void (*describe)(const WcStack *self, WcSymbols *symbols);
  const void *data;
};

void wc_symbols_init(WcSymbols *self, WcStore *store, uint64_t max_size);
void wc_symbols_clear(WcSymbols *self);

uint32_t wc_symbols_add_stack(WcSymbols *self, const WcStack *stack);
void wc_symbols_push_frame(WcSymbols *self, const char *file, const char *function, int line);
/* NULL is string 0. */
uint32_t wc_symbols_add_text(WcSymbols *self, WcShare share, const char *text);
/* The first writes equal bytes once, and the second at each call. */
uint32_t wc_symbols_intern(WcSymbols *self, WcShare share, WcSymbolKind kind, const void *bytes,
                           size_t size);
uint32_t wc_symbols_write(WcSymbols *self, WcShare share, WcSymbolKind kind, const void *bytes,
                          size_t size);
uint16_t wc_symbols_add_queue(WcSymbols *self, const WcQueue *queue);
/* Adds the calling thread anew at each call. */
uint16_t wc_symbols_add_thread(WcSymbols *self);
void wc_symbols_add_property(WcSymbols *self, const char *text);

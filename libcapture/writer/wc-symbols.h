/* Writes each string, frame, stack, queue and thread once, and knows its number after that. Only
 * hashes are kept. Past a budget, new ones get the number 0, so that an endless job stays bounded.
 */
#pragma once

#include "format/wc-map.h"
#include "writer/wc-store.h"

#define WC_MAX_DEPTH 512
#define WC_MAX_TEXT 1024

typedef struct {
  WcStore *store;
  WcMap numbers;
  uint32_t counts[WC_N_SYMBOL_KINDS];
  uint64_t bytes_left;
  uint64_t name_bytes_left; /* a part of `bytes_left`: ranges may be named after each step */
  uint32_t frames[WC_MAX_DEPTH];
  uint32_t depth;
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
uint32_t wc_symbols_add_name(WcSymbols *self, const char *name);
uint16_t wc_symbols_add_queue(WcSymbols *self, const WcQueue *queue);
/* Adds the calling thread anew at each call. */
uint16_t wc_symbols_add_thread(WcSymbols *self);
void wc_symbols_add_property(WcSymbols *self, const char *text);

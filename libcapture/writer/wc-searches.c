#include "writer/wc-searches.h"

#include <stdlib.h>
#include <string.h>

#define ROOM_DIVISOR 4
#define MAX_ADDRESSES_PER_SYMBOL 2048

static uint64_t room_above(const WcSymbols *symbols, uint64_t kept)
{
  uint64_t left = symbols->share_bytes_left[WC_SHARE_HOLDERS];
  left = left < symbols->bytes_left ? left : symbols->bytes_left;
  return left > kept ? left - kept : 0;
}

static uint32_t add_text(WcSymbols *symbols, const char *text)
{
  return text[0] != '\0' ? wc_symbols_add_text(symbols, WC_SHARE_HOLDERS, text) : 0;
}

static uint64_t span_of(const char *text)
{
  return wc_symbol_span((uint32_t)strnlen(text, WC_MAX_TEXT));
}

static uint64_t search_size(size_t n_holders)
{
  return sizeof(WcSearchHead) + n_holders * sizeof(WcHolder);
}

/* Returns how many fit. */
static uint32_t describe_holders(WcSymbols *symbols, const WcHolderText *texts, uint32_t count,
                                 uint64_t kept, WcHolder *holders)
{
  for (uint32_t i = 0; i < count; i++) {
    const WcHolderText *text = &texts[i];
    uint64_t needed = span_of(text->path) + span_of(text->file) + span_of(text->function) +
                      span_of(text->shared_with) + wc_symbol_span((uint32_t)search_size(i + 1));
    if (needed > room_above(symbols, kept))
      return i;
    holders[i] = text->record;
    holders[i].path = add_text(symbols, text->path);
    holders[i].file = add_text(symbols, text->file);
    holders[i].function = add_text(symbols, text->function);
    holders[i].shared_with = add_text(symbols, text->shared_with);
  }
  return count;
}

/* Returns whether all of them fit. */
static bool add_blocks(WcSymbols *symbols, uint32_t index, const WcHolderText *text, uint64_t room)
{
  struct {
    WcHeldHead head;
    uint64_t addresses[MAX_ADDRESSES_PER_SYMBOL];
  } *symbol = malloc(sizeof *symbol);
  uint64_t overhead = wc_symbol_span(sizeof symbol->head);
  uint64_t n_left = text->addresses != NULL ? text->record.count : 0;
  for (const char *at = text->addresses; symbol != NULL && n_left > 0 && room >= overhead + 8;) {
    uint64_t count = n_left < MAX_ADDRESSES_PER_SYMBOL ? n_left : MAX_ADDRESSES_PER_SYMBOL;
    count = count < (room - overhead) / 8 ? count : (room - overhead) / 8;
    symbol->head = (WcHeldHead){symbols->counts[WC_SYMBOL_SEARCH] + 1, index};
    memcpy(symbol->addresses, at, 8 * count);
    wc_symbols_write(symbols, WC_SHARE_HOLDERS, WC_SYMBOL_HELD, symbol,
                     sizeof symbol->head + 8 * count);
    at += 8 * count;
    n_left -= count;
    room -= overhead + 8 * count;
  }
  free(symbol);
  return n_left == 0;
}

/* Each holder may take half of what is left, so that the first leaves room for the next. */
static bool add_all_blocks(WcSymbols *symbols, const WcHolderText *texts, uint32_t count,
                           uint64_t kept)
{
  bool is_whole = true;
  for (uint32_t i = 0; i < count; i++)
    is_whole &= add_blocks(symbols, i, &texts[i], room_above(symbols, kept) / 2);
  return is_whole;
}

void wc_searches_add(WcSymbols *symbols, WcSearchHead head, const WcHolderText *holders)
{
  struct {
    WcSearchHead head;
    WcHolder holders[WC_MAX_HOLDERS];
  } search = {head};
  uint64_t left = room_above(symbols, 0);
  uint64_t kept = head.reason == WC_SEARCH_AT_END ? 0 : left - left / ROOM_DIVISOR;
  uint32_t wanted = head.n_holders < WC_MAX_HOLDERS ? head.n_holders : WC_MAX_HOLDERS;
  uint32_t count = describe_holders(symbols, holders, wanted, kept, search.holders);
  if (count == 0 && wanted > 0)
    return;
  kept += wc_symbol_span((uint32_t)search_size(count));
  if (!add_all_blocks(symbols, holders, count, kept) || count < head.n_holders)
    search.head.flags |= WC_SEARCH_LACKS_BLOCKS;
  search.head.n_holders = count;
  wc_symbols_write(symbols, WC_SHARE_HOLDERS, WC_SYMBOL_SEARCH, &search, search_size(count));
}

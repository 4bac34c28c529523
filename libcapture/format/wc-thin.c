#include "format/wc-thin.h"

#include "format/wc-map.h"
#include "format/wc-thin-moments.h"
#include "format/wc-thin-pieces.h"

#include <stdlib.h>
#include <string.h>

/* A job that begins ranges and never ends them must not fill the history. */
#define MAX_OPEN_RANGES 64

/* A mark holds until the next of its slot. The first slots are those of the devices' samples. */
enum {
  STEP_SLOT = WC_N_DEVICES,
  INPUTS_SLOT,
  N_SLOTS,
  NO_SLOT = N_SLOTS,
};

typedef struct {
  const WcEntry *entries;
  WcIndex count;
  bool without_cpu;
  unsigned stretch_shift;

  /* For an allocation, the entry that ends it; for a free or a note, its allocation; else WC_NEVER.
   */
  WcIndex *partners;
  uint8_t *priorities;
  WcMoments *devices;
  WcMap live; /* address -> one more than the allocation's index */
  WcPieces pieces;
  size_t n_closing; /* at most: the last mark of each slot, and each device's count of OOMs */
  size_t n_of_priority[WC_PRIORITY_DROPPED + 1];
} Thinner;

/* Stretches double in length as the run goes on, so that each later one is a union of earlier. */
static unsigned choose_stretch_shift(uint64_t last_time_us)
{
  unsigned shift = 0;
  while (last_time_us >> shift >= WC_N_STRETCHES)
    shift++;
  return shift;
}

static void note_growth(Thinner *self, WcIndex index)
{
  const WcEntry *entry = &self->entries[index];
  uint64_t stretch = entry->time_us >> self->stretch_shift;
  wc_moments_note_growth(&self->devices[entry->device], index,
                         stretch < WC_N_STRETCHES ? (unsigned)stretch : WC_N_STRETCHES - 1);
}

/* Only after the last older entry is the state one that the job had. */
static void note_older_state(Thinner *self, WcMoments *device)
{
  if (device->older_end > 0)
    note_growth(self, device->older_end - 1);
  device->older_end = 0;
}

static bool pair_allocation(Thinner *self, WcIndex index)
{
  const WcEntry *entry = &self->entries[index];
  WcMoments *device = &self->devices[entry->device];
  device->requested += entry->size;
  device->allocated += wc_entry_footprint(entry);
  if (!entry->is_older)
    note_growth(self, index);
  return wc_map_put(&self->live, wc_address_key(entry->device, entry->address), index + 1);
}

static void pair_free(Thinner *self, WcIndex index)
{
  const WcEntry *entry = &self->entries[index];
  uint64_t key = wc_address_key(entry->device, entry->address);
  bool ends = wc_type_ends_allocation(entry->type);
  uint64_t found = ends ? wc_map_remove(&self->live, key) : wc_map_get(&self->live, key);
  if (found == 0)
    return;

  WcIndex birth = (WcIndex)found - 1;
  WcMoments *device = &self->devices[entry->device];
  self->partners[index] = birth;
  if (entry->type != WC_FREE_COMPLETED)
    device->allocated -= wc_entry_footprint(&self->entries[birth]);
  if (ends) {
    self->partners[birth] = index;
    device->requested -= self->entries[birth].size;
  }
}

/* What is said of a block stays as long as the block does. */
static void pair_note(Thinner *self, WcIndex index)
{
  const WcEntry *entry = &self->entries[index];
  uint64_t found = wc_map_get(&self->live, wc_address_key(entry->device, entry->address));
  if (found != 0)
    self->partners[index] = (WcIndex)found - 1;
}

static bool pair_segment(Thinner *self, WcIndex index, int sign)
{
  const WcEntry *entry = &self->entries[index];
  WcMoments *device = &self->devices[entry->device];
  if (!wc_pieces_apply(&self->pieces, entry, index, &device->reserved))
    return false;
  if (sign > 0 && !entry->is_older)
    note_growth(self, index);
  return true;
}

static bool is_wanted(const Thinner *self, const WcEntry *entry)
{
  return !self->without_cpu || entry->device != WC_CPU;
}

static bool pair(Thinner *self, WcIndex index)
{
  const WcEntry *entry = &self->entries[index];
  int sign = wc_type_reserve_sign(entry->type);
  self->partners[index] = WC_NEVER;
  if (entry->type == WC_TENSOR || entry->type == WC_ANNOTATE)
    pair_note(self, index);
  if (!is_wanted(self, entry) || !wc_entry_is_event(entry))
    return true;

  if (entry->is_older)
    self->devices[entry->device].older_end = index + 1;
  else
    note_older_state(self, &self->devices[entry->device]);
  if (entry->type == WC_ALLOC)
    return pair_allocation(self, index);
  if (sign != 0)
    return pair_segment(self, index, sign);
  if (entry->type == WC_FREE_REQUESTED || wc_type_ends_allocation(entry->type))
    pair_free(self, index);
  else if (entry->type == WC_OOM)
    wc_moments_note_oom(&self->devices[entry->device], index);
  return true;
}

static uint8_t priority_of_entry(const Thinner *self, WcIndex index)
{
  const WcEntry *entry = &self->entries[index];
  const WcMoments *device = &self->devices[entry->device];
  WcIndex partner = self->partners[index];
  if (!is_wanted(self, entry))
    return WC_PRIORITY_DROPPED;
  if (entry->type == WC_ALLOC)
    return wc_moments_priority(device, index, partner);
  if (entry->type == WC_OOM && index == device->ooms[device->n_ooms - 1])
    return WC_PRIORITY_REQUIRED;
  if (entry->type == WC_OOM)
    return wc_moments_priority(device, index, index + 1);
  return partner != WC_NEVER ? self->priorities[partner] : WC_PRIORITY_DROPPED;
}

static size_t remove_at(WcIndex *list, size_t count, size_t position)
{
  memmove(&list[position], &list[position + 1], (count - position - 1) * sizeof *list);
  return count - 1;
}

/* Without its beginning, a range that ends later would seem to cover the whole history. */
static void keep_open_ranges(Thinner *self)
{
  WcIndex open[MAX_OPEN_RANGES];
  size_t n_open = 0;
  for (WcIndex i = 0; i < self->count; i++) {
    const WcEntry *entry = &self->entries[i];
    if (entry->type == WC_RANGE_BEGIN) {
      if (n_open == MAX_OPEN_RANGES)
        n_open = remove_at(open, n_open, 0);
      open[n_open++] = i;
    } else if (entry->type == WC_RANGE_END) {
      size_t end = n_open;
      while (end > 0 && self->entries[open[end - 1]].stack != entry->stack)
        end--;
      if (end > 0)
        n_open = remove_at(open, n_open, end - 1);
    }
  }
  for (size_t i = 0; i < n_open; i++)
    self->priorities[open[i]] = WC_PRIORITY_REQUIRED;
  self->n_of_priority[WC_PRIORITY_REQUIRED] += n_open;
}

static void prioritize_all(Thinner *self)
{
  for (size_t i = 0; i < WC_N_DEVICES; i++) {
    note_older_state(self, &self->devices[i]);
    wc_moments_choose(&self->devices[i]);
  }
  bool is_seen[WC_N_DEVICES] = {0};
  for (WcIndex i = 0; i < self->count; i++) {
    self->priorities[i] = priority_of_entry(self, i);
    self->n_of_priority[self->priorities[i]]++;
    is_seen[self->entries[i].device] = true;
  }
  self->n_closing = N_SLOTS - WC_N_DEVICES;
  for (size_t i = 0; i < WC_N_DEVICES; i++)
    self->n_closing += is_seen[i] ? 2 : 0;
  for (size_t i = 0; i < self->pieces.len; i++) {
    WcPiece *piece = &self->pieces.data[i];
    piece->priority =
        wc_moments_priority(&self->devices[piece->device], piece->birth, piece->death);
    self->n_of_priority[piece->priority] += piece->death == WC_NEVER ? 1 : 2;
  }
}

/* The room that is left beside what must be kept, or SIZE_MAX if there is no bound to keep. */
static size_t count_spare(const Thinner *self, const WcThinning *thinning)
{
  size_t needed = self->n_of_priority[WC_PRIORITY_REQUIRED] + self->n_closing;
  return needed <= thinning->room ? thinning->room - needed : SIZE_MAX;
}

/* The lesser moments leave half of the spare room to steps and samples. */
static uint8_t choose_last_kept(const Thinner *self, WcThinning *thinning)
{
  size_t spare = count_spare(self, thinning);
  size_t total = self->n_of_priority[WC_PRIORITY_PEAK];
  if (total > thinning->peak_budget || total > spare) {
    thinning->dropped_peak = true;
    return WC_PRIORITY_REQUIRED;
  }
  size_t budget = thinning->budget < spare / 2 ? thinning->budget : spare / 2;
  uint8_t priority = WC_PRIORITY_PEAK;
  while (priority + 1 < WC_PRIORITY_DROPPED && total + self->n_of_priority[priority + 1] <= budget)
    total += self->n_of_priority[++priority];
  return priority;
}

static size_t slot_of(const WcEntry *entry)
{
  if (entry->type == WC_SAMPLE)
    return entry->device;
  if (entry->type == WC_INPUTS)
    return INPUTS_SLOT;
  return entry->type == WC_STEP ? STEP_SLOT : NO_SLOT;
}

/* Marks are kept only where they say something about a kept event: the last of each before it. */
typedef struct {
  WcEntries kept;
  const WcEntry *marks[N_SLOTS];
  uint64_t n_thinned_ooms[WC_N_DEVICES];
  bool failed;
} Output;

static void put(Output *self, const WcEntry *entry)
{
  self->failed = self->failed || !wc_entries_reserve(&self->kept, 1);
  if (!self->failed)
    self->kept.data[self->kept.len++] = *entry;
}

static void put_waiting(Output *self, const WcEntry **waiting)
{
  if (*waiting != NULL)
    put(self, *waiting);
  *waiting = NULL;
}

static void put_event(Output *self, const WcEntry *entry)
{
  put_waiting(self, &self->marks[STEP_SLOT]);
  put_waiting(self, &self->marks[INPUTS_SLOT]);
  put_waiting(self, &self->marks[entry->device]);
  put(self, entry);
}

static void put_span(Output *self, WcEntry entry, const WcSpan *span)
{
  entry.address = span->address;
  entry.size = span->end - span->address;
  put_event(self, &entry);
}

static void put_all(const Thinner *self, uint8_t last_kept, const WcSpan *spans, size_t n_spans,
                    Output *output)
{
  size_t next_span = 0;
  for (WcIndex i = 0; i < self->count; i++) {
    const WcEntry *entry = &self->entries[i];
    if (self->priorities[i] <= last_kept)
      put_event(output, entry);
    else if (slot_of(entry) != NO_SLOT)
      output->marks[slot_of(entry)] = entry;
    else if (entry->type == WC_OOM)
      output->n_thinned_ooms[entry->device]++;
    else if (entry->type == WC_THINNED_OOMS)
      output->n_thinned_ooms[entry->device] += entry->address;
    for (; next_span < n_spans && spans[next_span].at == i; next_span++)
      put_span(output, *entry, &spans[next_span]);
  }
  put_waiting(output, &output->marks[STEP_SLOT]);
  for (size_t i = 0; i < N_SLOTS; i++)
    put_waiting(output, &output->marks[i]);
  for (size_t i = 0; i < WC_N_DEVICES; i++) {
    WcEntry ooms = {output->n_thinned_ooms[i], .time_us = self->entries[self->count - 1].time_us,
                    .type = WC_THINNED_OOMS, .device = (uint8_t)i};
    if (ooms.address > 0)
      put(output, &ooms);
  }
}

/* Drops marks evenly until the entries fit, but not the last of each. */
static void drop_marks(WcEntries *entries, size_t room)
{
  size_t last[N_SLOTS] = {0}; /* one more than its index */
  size_t n_optional = 0;
  for (size_t i = 0; i < entries->len; i++) {
    const WcEntry *entry = &entries->data[i];
    if (slot_of(entry) == NO_SLOT)
      continue;
    size_t *latest = &last[slot_of(entry)];
    n_optional += *latest != 0;
    *latest = i + 1;
  }

  size_t n_too_many = entries->len - room;
  size_t debt = 0;
  size_t n_kept = 0;
  for (size_t i = 0; i < entries->len; i++) {
    const WcEntry *entry = &entries->data[i];
    if (slot_of(entry) != NO_SLOT && last[slot_of(entry)] != i + 1) {
      debt += n_too_many;
      if (debt >= n_optional) {
        debt -= n_optional;
        continue;
      }
    }
    entries->data[n_kept++] = *entry;
  }
  entries->len = n_kept;
}

static bool select_entries(Thinner *self, WcThinning *thinning, Output *output)
{
  for (WcIndex i = 0; i < self->count; i++) {
    if (!pair(self, i))
      return false;
  }
  prioritize_all(self);
  keep_open_ranges(self);

  WcSpan *spans = malloc((2 * self->pieces.len + 1) * sizeof *spans);
  if (spans == NULL)
    return false;
  uint8_t last_kept = choose_last_kept(self, thinning);
  put_all(self, last_kept, spans, wc_pieces_list_spans(&self->pieces, last_kept, spans), output);
  free(spans);
  if (output->kept.len > thinning->room && count_spare(self, thinning) != SIZE_MAX)
    drop_marks(&output->kept, thinning->room);
  thinning->n_live = self->n_of_priority[WC_PRIORITY_REQUIRED];
  return !output->failed;
}

static bool replace_front(WcEntries *entries, size_t *count, const WcEntries *front)
{
  size_t n_behind = entries->len - *count;
  if (front->len > *count && !wc_entries_reserve(entries, front->len - *count))
    return false;
  memmove(entries->data + front->len, entries->data + *count, n_behind * sizeof(WcEntry));
  if (front->len > 0)
    memcpy(entries->data, front->data, front->len * sizeof(WcEntry));
  entries->len = front->len + n_behind;
  *count = front->len;
  return true;
}

bool wc_thin(WcEntries *entries, size_t *count, WcThinning *thinning)
{
  if (*count == 0 || *count >= WC_NEVER)
    return *count == 0;

  Thinner self = {
      .entries = entries->data,
      .count = (WcIndex)*count,
      .without_cpu = thinning->without_cpu,
      .stretch_shift = choose_stretch_shift(entries->data[*count - 1].time_us),
      .partners = malloc(*count * sizeof(WcIndex)),
      .priorities = malloc(*count),
      .devices = calloc(WC_N_DEVICES, sizeof(WcMoments)),
  };
  Output output = {0};
  bool succeeded = self.partners != NULL && self.priorities != NULL && self.devices != NULL &&
                   select_entries(&self, thinning, &output) &&
                   replace_front(entries, count, &output.kept);

  wc_entries_clear(&output.kept);
  wc_map_clear(&self.live);
  free(self.pieces.data);
  free(self.devices);
  free(self.priorities);
  free(self.partners);
  return succeeded;
}

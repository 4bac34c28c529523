#include "query/wo-line-totals.h"

#include "base/wo-sort.h"

/* Allocations that agree in these count on the same lines. It is compared by its bytes. */
typedef struct {
  WoStackId stack;
  WoStackId forward_stack;
  WoStringId traceback; /* of the forward pass, where a snapshot has it as text */
  WoSiteId site;
} Origin;

typedef struct {
  guint32 own;
  guint32 library;
} SiteLines;

struct WoLineIndex {
  const WoSites *sites;
  const WoFrameRules *rules;
  WO_VECTOR(WoIndexedFile) files;
  WO_VECTOR(WoIndexedLine) lines;
  GHashTable *file_numbers; /* by path, plus one */
  WoAddressTable line_numbers;
  GStringChunk *texts;

  /* Lines, or WO_NONE. */
  guint32 *of_frame;
  SiteLines *of_site;
  WoIndexVector of_tracebacks; /* each traceback's, ended by WO_NONE */
  WoAddressTable traceback_starts;

  WoInterner origins;
  guint32 *origin_of_allocation;
};

/* The index */

static guint64 name_line(guint32 file, guint32 number)
{
  return (guint64)file << 32 | number;
}

guint32 wo_line_index_find_file(const WoLineIndex *self, const char *path)
{
  return GPOINTER_TO_UINT(g_hash_table_lookup(self->file_numbers, path)) - 1;
}

guint32 wo_line_index_find_line(const WoLineIndex *self, const char *path, guint32 number)
{
  guint32 file = wo_line_index_find_file(self, path);
  return file != WO_NONE ? wo_address_table_get(&self->line_numbers, name_line(file, number))
                         : WO_NONE;
}

static guint32 ensure_line(WoLineIndex *self, const char *path, gint64 number, gboolean is_user)
{
  if (path == NULL || number <= 0 || number >= G_MAXUINT32)
    return WO_NONE;
  guint32 file = wo_line_index_find_file(self, path);
  if (file == WO_NONE) {
    file = (guint32)self->files.len;
    wo_vector_push(&self->files, (WoIndexedFile){path});
    g_hash_table_insert(self->file_numbers, (gpointer)path, GUINT_TO_POINTER(file + 1));
  }
  g_assert(self->files.data != NULL);
  self->files.data[file].is_user |= is_user;

  guint32 line = wo_address_table_get(&self->line_numbers, name_line(file, (guint32)number));
  if (line == WO_NONE) {
    line = (guint32)self->lines.len;
    wo_vector_push(&self->lines, (WoIndexedLine){file, (guint32)number});
    wo_vector_push(&self->files.data[file].lines, line);
    wo_address_table_put(&self->line_numbers, name_line(file, (guint32)number), line);
  }
  return line;
}

/* Nobody can change generated code, nor the library that is frozen into Python. */
static guint32 ensure_frame_line(WoLineIndex *self, WoCodeLine frame, WoFrameKind kind)
{
  if (kind == WO_FRAME_USER || (kind == WO_FRAME_LIBRARY && *frame.file != '<'))
    return ensure_line(self, frame.file, frame.line, kind == WO_FRAME_USER);
  return WO_NONE;
}

static void index_frames(WoLineIndex *self)
{
  const WoSymbols *symbols = self->sites->device->symbols;
  guint32 count = wo_interner_count(&symbols->frames);
  self->of_frame = g_new(guint32, count + 1);
  for (WoFrameId id = 0; id < count; id++) {
    const WoFrame *frame = wo_symbols_frame(symbols, id);
    WoCodeLine line = {wo_symbols_text(symbols, frame->filename), frame->line};
    self->of_frame[id] = ensure_frame_line(self, line, self->sites->frame_kinds[id]);
  }
}

/* A site can be off the stack, as the call of backward() or the line that FX traced is. */
static void index_sites(WoLineIndex *self)
{
  self->of_site = g_new(SiteLines, self->sites->sites.len + 1);
  for (WoSiteId id = 0; id < self->sites->sites.len; id++) {
    const WoSite *site = wo_sites_get(self->sites, id);
    self->of_site[id].own = ensure_line(self, site->file, site->line, site->kind == WO_SITE_LINE);
    self->of_site[id].library = ensure_line(self, site->library.file, site->library.line, FALSE);
  }
}

static void index_traceback(WoLineIndex *self, WoStringId traceback)
{
  if (wo_address_table_get(&self->traceback_starts, traceback) != WO_NONE)
    return;
  wo_address_table_put(&self->traceback_starts, traceback, (guint32)self->of_tracebacks.len);
  WoCodeLineVector frames = {0};
  wo_traceback_parse(wo_symbols_text(self->sites->device->symbols, traceback), self->texts,
                     &frames);
  for (gsize i = 0; i < frames.len; i++) {
    WoCodeLine frame = frames.data[i];
    WoFrameKind kind = wo_frame_classify(frame.file, frame.function, self->rules);
    guint32 line = ensure_frame_line(self, frame, kind);
    if (line != WO_NONE)
      wo_vector_push(&self->of_tracebacks, line);
  }
  wo_vector_push(&self->of_tracebacks, WO_NONE);
  wo_vector_clear(&frames);
}

static void index_allocations(WoLineIndex *self)
{
  const WoDevice *device = self->sites->device;
  self->origin_of_allocation = wo_new_large(guint32, device->allocations.extents.len + 1);
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    WoExtent extent = wo_device_get_allocation(device, i);
    const WoContext *context = wo_symbols_context(device->symbols, extent.context);
    Origin origin = {extent.stack, context->forward_stack, context->forward_frames,
                     self->sites->of_allocation[i]};
    self->origin_of_allocation[i] = wo_interner_add(&self->origins, &origin, sizeof origin);
    if (origin.traceback != 0)
      index_traceback(self, origin.traceback);
  }
}

WoLineIndex *wo_line_index_new(const WoSites *sites, const WoFrameRules *rules)
{
  WoLineIndex *self = g_new0(WoLineIndex, 1);
  self->sites = sites;
  self->rules = rules;
  self->file_numbers = g_hash_table_new(g_str_hash, g_str_equal);
  self->texts = g_string_chunk_new(4096);
  index_frames(self);
  index_sites(self);
  index_allocations(self);
  return self;
}

void wo_line_index_free(WoLineIndex *self)
{
  for (gsize i = 0; i < self->files.len; i++)
    wo_vector_clear(&self->files.data[i].lines);
  wo_vector_clear(&self->files);
  wo_vector_clear(&self->lines);
  g_hash_table_unref(self->file_numbers);
  wo_address_table_clear(&self->line_numbers);
  g_string_chunk_free(self->texts);
  g_free(self->of_frame);
  g_free(self->of_site);
  wo_vector_clear(&self->of_tracebacks);
  wo_address_table_clear(&self->traceback_starts);
  wo_interner_clear(&self->origins);
  g_free(self->origin_of_allocation);
  g_free(self);
}

const WoIndexedFile *wo_line_index_get_file(const WoLineIndex *self, guint32 file)
{
  return &self->files.data[file];
}

const WoIndexedLine *wo_line_index_get_line(const WoLineIndex *self, guint32 line)
{
  return &self->lines.data[line];
}

static void append_line(WoIndexVector *lines, guint32 line)
{
  if (line != WO_NONE)
    wo_vector_push(lines, line);
}

static void append_stack(const WoLineIndex *self, WoStackId id, WoIndexVector *lines)
{
  WoStack stack = wo_symbols_stack(self->sites->device->symbols, id);
  for (guint32 i = 0; i < stack.depth; i++)
    append_line(lines, self->of_frame[stack.frames[i]]);
}

/* Replaces the vector's contents. A line can occur several times. */
static void list_lines(const WoLineIndex *self, const Origin *origin, WoIndexVector *lines)
{
  lines->len = 0;
  append_line(lines, self->of_site[origin->site].own);
  append_line(lines, self->of_site[origin->site].library);
  append_stack(self, origin->stack, lines);
  append_stack(self, origin->forward_stack, lines);
  if (origin->traceback == 0)
    return;
  for (gsize i = wo_address_table_get(&self->traceback_starts, origin->traceback);
       self->of_tracebacks.data[i] != WO_NONE; i++)
    append_line(lines, self->of_tracebacks.data[i]);
}

GBytes *wo_line_index_make_mask(const WoLineIndex *self, guint32 line)
{
  guint32 n_origins = wo_interner_count(&self->origins);
  g_autofree guint8 *has_line = g_new0(guint8, n_origins + 1);
  g_auto(WoIndexVector) lines = {0};
  for (guint32 origin = 0; origin < n_origins; origin++) {
    list_lines(self, wo_interner_get(&self->origins, origin), &lines);
    for (gsize i = 0; i < lines.len; i++)
      has_line[origin] |= lines.data[i] == line;
  }

  gsize count = self->sites->device->allocations.extents.len;
  guint8 *mask = g_new(guint8, count + 1);
  for (gsize i = 0; i < count; i++)
    mask[i] = has_line[self->origin_of_allocation[i]];
  return g_bytes_new_take(mask, count);
}

/* Totals */

static void add_amount(WoAmount *sum, WoAmount part)
{
  sum->bytes += part.bytes;
  sum->count += part.count;
}

static WoAmount *sum_origins(const WoLineIndex *index, WoMomentRange period, WoMeasure measure)
{
  const WoDevice *device = index->sites->device;
  g_auto(WoIndexVector) allocations = {0};
  wo_period_list(device, period, measure, NULL, &allocations);
  WoAmount *sums = g_new0(WoAmount, wo_interner_count(&index->origins) + 1);
  for (gsize i = 0; i < allocations.len; i++) {
    guint32 allocation = allocations.data[i];
    add_amount(&sums[index->origin_of_allocation[allocation]],
               (WoAmount){wo_device_get_allocation(device, allocation).size, 1});
  }
  return sums;
}

/* `latest` is one more than the origin that was last counted there. */
static void add_once(WoAmount *sum, guint32 *latest, guint32 origin, WoAmount part)
{
  if (*latest != origin + 1)
    add_amount(sum, part);
  *latest = origin + 1;
}

static void add_to_site(WoLineTotals *self, SiteLines site, gint64 bytes)
{
  if (site.own != WO_NONE)
    self->lines[site.own].site_bytes += bytes;
  if (site.library != WO_NONE && site.library != site.own)
    self->lines[site.library].site_bytes += bytes;
}

static void spread_over_lines(WoLineTotals *self, const WoLineIndex *index, const WoAmount *sums)
{
  g_autofree guint32 *latest_of_line = g_new0(guint32, index->lines.len + 1);
  g_autofree guint32 *latest_of_file = g_new0(guint32, index->files.len + 1);
  g_auto(WoIndexVector) lines = {0};
  for (guint32 id = 0; id < wo_interner_count(&index->origins); id++) {
    if (sums[id].count == 0)
      continue;
    const Origin *origin = wo_interner_get(&index->origins, id);
    add_amount(&self->total, sums[id]);
    add_to_site(self, index->of_site[origin->site], sums[id].bytes);
    list_lines(index, origin, &lines);
    if (lines.len == 0)
      self->unplaced_bytes += sums[id].bytes;
    for (gsize i = 0; i < lines.len; i++) {
      guint32 line = lines.data[i];
      guint32 file = index->lines.data[line].file;
      add_once(&self->lines[line].amount, &latest_of_line[line], id, sums[id]);
      add_once(&self->files[file], &latest_of_file[file], id, sums[id]);
    }
  }
}

static void order_files(WoLineTotals *self, const WoLineIndex *index)
{
  g_autofree WoSortItem *order = g_new(WoSortItem, index->files.len + 1);
  gsize count = 0;
  for (guint32 file = 0; file < index->files.len; file++) {
    guint64 library_bit = index->files.data[file].is_user ? 0 : (guint64)1 << 63;
    guint64 shortfall = (guint64)(self->total.bytes - self->files[file].bytes);
    if (self->files[file].count > 0)
      order[count++] = (WoSortItem){library_bit | shortfall, file};
  }
  wo_sort_items(order, count);
  for (gsize i = 0; i < count; i++)
    wo_vector_push(&self->by_bytes, order[i].index);
}

WoLineTotals *wo_line_totals_new(const WoLineIndex *index, WoMomentRange period, WoMeasure measure)
{
  WoLineTotals *self = g_new0(WoLineTotals, 1);
  self->lines = g_new0(WoLineTotal, index->lines.len + 1);
  self->files = g_new0(WoAmount, index->files.len + 1);
  g_autofree WoAmount *sums = sum_origins(index, period, measure);
  spread_over_lines(self, index, sums);
  order_files(self, index);
  return self;
}

void wo_line_totals_free(WoLineTotals *self)
{
  g_free(self->lines);
  g_free(self->files);
  wo_vector_clear(&self->by_bytes);
  g_free(self);
}

static gboolean is_heavier(const WoLineTotals *self, const WoLineIndex *index, guint32 a, guint32 b)
{
  gboolean a_is_user = index->files.data[index->lines.data[a].file].is_user;
  gboolean b_is_user = index->files.data[index->lines.data[b].file].is_user;
  if (a_is_user != b_is_user)
    return a_is_user;
  if (self->lines[a].site_bytes != self->lines[b].site_bytes)
    return self->lines[a].site_bytes > self->lines[b].site_bytes;
  return self->lines[a].amount.bytes > self->lines[b].amount.bytes;
}

guint32 wo_line_totals_find_heaviest(const WoLineTotals *self, const WoLineIndex *index,
                                     guint32 file)
{
  guint32 heaviest = WO_NONE;
  for (guint32 line = 0; line < index->lines.len; line++) {
    if (self->lines[line].amount.count == 0 ||
        (file != WO_NONE && index->lines.data[line].file != file))
      continue;
    if (heaviest == WO_NONE || is_heavier(self, index, line, heaviest))
      heaviest = line;
  }
  return heaviest;
}

/* The raw form has a row [nanoseconds, action, bytes, category] for each change to a tensor, with
 * no address, stack or device. The other form is [[times...], [[bytes of each category]...]]. */
#include "read/profiler/wo-memory-timeline.h"

#include "base/wo-address-table.h"
#include "base/wo-error.h"
#include "read/wo-form.h"

#include <glib/gi18n.h>

#define N_COLUMNS 4
/* The clock counts from 1970, which tells a row from any other four numbers. */
#define EARLIEST_NS ((gint64)1 << 48)
/* A tensor, an event and a block, in tables that double. */
#define BYTES_PER_ROW 256
/* Far enough apart for made-up addresses. */
#define ADDRESS_SHIFT 36

/* By PyTorch's numbers. */
static const char *const categories[] = {"parameter",       "optimizer_state", "input",
                                         "temporary",       "activation",      "gradient",
                                         "autograd_detail", "unknown"};

enum {
  PREEXISTING = 1,
  CREATE,
  INCREMENT_VERSION,
  DESTROY
};

typedef struct {
  gint64 time_ns;
  gint64 action;
  gint64 bytes; /* negative where a tensor, or a version of it, ends */
  gint64 category;
} Row;

typedef struct {
  WoBlock block;
  guint32 earlier; /* the live tensor of the same size and category before it, or WO_NONE */
} Tensor;

typedef struct {
  WoJsonSplitter *json;
  WoSnapshot *snapshot;
  WoDevice *device;
  WoContextId contexts[G_N_ELEMENTS(categories)];
  WO_VECTOR(Tensor) tensors;
  WoAddressTable latest; /* size and category -> live tensor */
  Row old_version;       /* the first of the two rows of a change in place, or zeros */
} Reader;

static gboolean get_integer(const WoJsonSplitter *json, gint64 *value)
{
  guint64 magnitude;
  gboolean is_negative;
  if (json->token != WO_JSON_NUMBER || !wo_json_get_integer(json, &magnitude, &is_negative) ||
      magnitude > G_MAXINT64)
    return FALSE;
  *value = is_negative ? -(gint64)magnitude : (gint64)magnitude;
  return TRUE;
}

/* Reads up to the first token that is no integer. Keeps the first few, and counts them all. */
static gboolean read_integers(WoJsonSplitter *json, Row *row, gsize *count)
{
  gint64 values[N_COLUMNS + 1] = {0};
  for (*count = 0; wo_json_next(json); (*count)++) {
    if (!get_integer(json, &values[MIN(*count, N_COLUMNS)])) {
      *row = (Row){values[0], values[1], values[2], values[3]};
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean is_sound(const Row *row)
{
  gboolean has_time = row->action == PREEXISTING || row->time_ns >= EARLIEST_NS;
  gboolean has_sign = row->action == INCREMENT_VERSION ||
                      (row->action == DESTROY ? row->bytes <= 0 : row->bytes >= 0);
  return row->action >= PREEXISTING && row->action <= DESTROY && has_time && has_sign &&
         (row->action != PREEXISTING || row->time_ns == -1) && ABS(row->bytes) <= WO_MAX_BYTES &&
         row->category >= 0 && row->category < (gint64)G_N_ELEMENTS(categories);
}

/* From the end of the root's first item, which is no row. */
static gboolean refuse(WoJsonSplitter *json)
{
  for (guint depth = 0; depth < 2; depth++) {
    if (!wo_json_next(json))
      return FALSE;
    if (json->token != WO_JSON_ARRAY)
      return wo_form_refuse(WO_FORM_JSON, json->error);
  }
  Row row;
  gsize count;
  if (!read_integers(json, &row, &count))
    return FALSE;
  /* PyTorch writes one total more than it has categories. */
  gboolean has_totals = count == G_N_ELEMENTS(categories) + 1;
  return wo_form_refuse(has_totals ? WO_FORM_TIMELINE_TOTALS : WO_FORM_JSON, json->error);
}

static void start_device(Reader *self)
{
  WoSymbols *symbols = &self->snapshot->symbols;
  self->device = wo_snapshot_ensure_device(self->snapshot, WO_DEVICE_GPU, 0);
  self->device->is_profiled = TRUE;
  for (gsize i = 0; i < G_N_ELEMENTS(categories); i++) {
    WoStringId name = wo_symbols_add_string(symbols, categories[i], strlen(categories[i]));
    self->contexts[i] = wo_symbols_add_context(symbols, &(WoContext){.category = name});
  }
}

static guint64 key_of(const Row *row)
{
  return (guint64)ABS(row->bytes) * G_N_ELEMENTS(categories) + (guint64)row->category;
}

static void add_event(Reader *self, WoAction action, const Row *row, const WoBlock *block)
{
  WoEvent event = {block->address, block->size, row->time_ns / 1000};
  event.context = block->context;
  event.action = action;
  wo_vector_push(&self->device->unpaired_events, event);
}

static const WoBlock *add_tensor(Reader *self, const Row *row)
{
  guint32 number = (guint32)self->tensors.len;
  Tensor tensor = {
      .block = {((guint64)number + 1) << ADDRESS_SHIFT, ABS(row->bytes), ABS(row->bytes),
                .context = self->contexts[row->category], .state = WO_BLOCK_ALLOCATED},
      .earlier = wo_address_table_put(&self->latest, key_of(row), number),
  };
  wo_vector_push(&self->tensors, tensor);
  return &self->tensors.data[number].block;
}

/* Taken to be the latest of its size and category. Without one, it is older than the trace. */
static void end_tensor(Reader *self, const Row *row)
{
  if (wo_address_table_get(&self->latest, key_of(row)) == WO_NONE)
    add_tensor(self, row);
  Tensor *tensor = &self->tensors.data[wo_address_table_remove(&self->latest, key_of(row))];
  if (tensor->earlier != WO_NONE)
    wo_address_table_put(&self->latest, key_of(row), tensor->earlier);
  tensor->block.state = WO_BLOCK_INACTIVE;
  add_event(self, WO_ACTION_FREE, row, &tensor->block);
}

/* A change in place allocates nothing, and shows only where it gives a tensor another category. */
static void change_version(Reader *self, const Row *row)
{
  if (row->bytes < 0) {
    self->old_version = *row;
    return;
  }
  if (self->old_version.bytes == -row->bytes && self->old_version.category != row->category) {
    end_tensor(self, &self->old_version);
    add_event(self, WO_ACTION_ALLOC, row, add_tensor(self, row));
  }
  self->old_version = (Row){0};
}

static void add_row(Reader *self, const Row *row)
{
  if (self->device == NULL)
    start_device(self);
  if (row->bytes == 0)
    return;
  if (row->action == PREEXISTING)
    add_tensor(self, row);
  else if (row->action == CREATE)
    add_event(self, WO_ACTION_ALLOC, row, add_tensor(self, row));
  else if (row->action == INCREMENT_VERSION)
    change_version(self, row);
  else
    end_tensor(self, row);
}

static gboolean read_rows(Reader *self)
{
  WoJsonSplitter *json = self->json;
  for (guint64 n_rows = 0; json->token != WO_JSON_END; n_rows++) {
    guint64 offset = json->offset;
    Row row = {0};
    gsize count = 0;
    if (json->token == WO_JSON_ARRAY && !read_integers(json, &row, &count))
      return FALSE;
    gboolean is_row = json->token == WO_JSON_END && count == N_COLUMNS && is_sound(&row);
    if (!is_row && n_rows == 0)
      return json->token == WO_JSON_END ? refuse(json) : wo_form_refuse(WO_FORM_JSON, json->error);
    if (!is_row)
      return wo_fail_at(json->error, WO_ERROR_MALFORMED, offset,
                        _("a row of the memory timeline is not a time, an action, a size and a "
                          "category"));
    if (!wo_budget_hold(json->source->budget, n_rows * BYTES_PER_ROW, json->error))
      return FALSE;
    add_row(self, &row);
    if (!wo_json_next(json))
      return FALSE;
  }
  return TRUE;
}

gboolean wo_memory_timeline_read(WoJsonSplitter *json, WoSnapshot *snapshot)
{
  Reader self = {json, snapshot};
  gboolean is_read = read_rows(&self);
  for (gsize i = 0; i < self.tensors.len; i++) {
    if (self.tensors.data[i].block.state == WO_BLOCK_ALLOCATED)
      wo_vector_push(&self.device->final_blocks, self.tensors.data[i].block);
  }
  if (self.device != NULL && g_error_matches(*json->error, WO_ERROR, WO_ERROR_TRUNCATED)) {
    g_clear_error(json->error);
    self.device->is_cut = TRUE;
    snapshot->truncation = WO_TRUNCATED_IN_EVENTS;
    is_read = TRUE;
  }
  wo_vector_clear(&self.tensors);
  wo_address_table_clear(&self.latest);
  return is_read;
}

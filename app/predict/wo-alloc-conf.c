#include "predict/wo-alloc-conf.h"

#include <string.h>

#define DIVISIONS_KEY "roundup_power2_divisions"
#define MAX_DIVISIONS 4096
#define MIN_LARGE_SEGMENT_MIB 11
#define MAX_OTHER_PAIRS_LENGTH 1024

/* PyTorch knows these, so they are not called typing errors. */
static const char *const unmodelled_keys[] = {
    "backend",
    "expandable_segments_reserve",
    "expandable_segments_reserve_by_class",
    "garbage_collection_threshold",
    "graph_capture_record_stream_reuse",
    "per_process_memory_fraction",
    "pinned_free_catch_all",
    "pinned_max_cached_size_mb",
    "pinned_max_round_threshold_mb",
    "pinned_num_register_threads",
    "pinned_reserve_segment_size_mb",
    "pinned_use_background_threads",
    "pinned_use_cuda_host_register",
    "pinned_use_hip_host_register",
    "release_lock_on_cudamalloc",
    "release_lock_on_hipmalloc",
    "throw_on_cudamalloc_oom",
    NULL,
};

static gboolean refuse(WoConfFault *fault, WoConfFaultKind kind, const char *key)
{
  if (fault != NULL)
    *fault = (WoConfFault){kind, g_strdup(key)};
  return FALSE;
}

static gboolean refuse_size(WoConfFault *fault, const char *key, gint64 least_mib)
{
  if (fault != NULL)
    *fault = (WoConfFault){WO_CONF_BAD_SIZE, g_strdup(key), least_mib};
  return FALSE;
}

static gboolean parse_mebibytes(const char *key, const char *value, gint64 least_mib, gint64 *bytes,
                                WoConfFault *fault)
{
  guint64 mebibytes;
  if (!g_ascii_string_to_unsigned(value, 10, (guint64)least_mib, G_MAXUINT64, &mebibytes, NULL))
    return refuse_size(fault, key, least_mib);
  *bytes = (gint64)MIN(mebibytes, G_MAXUINT32) * WO_MIB;
  return TRUE;
}

static gboolean parse_power_of_two(const char *text, guint least, guint most, guint *number)
{
  guint64 parsed;
  if (!g_ascii_string_to_unsigned(text, 10, least, most, &parsed, NULL))
    return FALSE;
  *number = (guint)parsed;
  return (parsed & (parsed - 1)) == 0;
}

static void fill_divisions(guint *divisions, guint start, guint end, guint count)
{
  for (guint i = start; i < end; i++)
    divisions[i] = count;
}

/* "256:1,512:2,>:4". The first entry also covers all smaller sizes, and ">" all larger ones. */
static gboolean parse_division_list(guint *divisions, const char *list)
{
  g_auto(GStrv) entries = g_strsplit(list, ",", -1);
  guint last = 0;
  gboolean is_first = TRUE;
  for (char **entry = entries; *entry != NULL; entry++) {
    g_auto(GStrv) parts = g_strsplit(*entry, ":", 2);
    guint count;
    guint mebibytes;
    if (g_strv_length(parts) != 2 || !parse_power_of_two(parts[1], 0, MAX_DIVISIONS, &count))
      return FALSE;
    if (g_str_equal(parts[0], ">")) {
      fill_divisions(divisions, last + 1, WO_N_DIVISION_INTERVALS, count);
      continue;
    }
    if (!parse_power_of_two(parts[0], 1, G_MAXUINT, &mebibytes))
      return FALSE;
    last = MIN(g_bit_storage(mebibytes), WO_N_DIVISION_INTERVALS) - 1;
    fill_divisions(divisions, is_first ? 0 : last, last + 1, count);
    is_first = FALSE;
  }
  return TRUE;
}

static gboolean parse_divisions(guint *divisions, const char *value)
{
  if (g_str_has_prefix(value, "[") && g_str_has_suffix(value, "]")) {
    g_autofree char *list = g_strndup(value + 1, strlen(value) - 2);
    return parse_division_list(divisions, list);
  }
  guint count;
  if (!parse_power_of_two(value, 1, MAX_DIVISIONS, &count))
    return FALSE;
  fill_divisions(divisions, 0, WO_N_DIVISION_INTERVALS, count);
  return TRUE;
}

static gboolean refuse_key(WoConfFault *fault, const char *key)
{
  gboolean is_known = g_strv_contains(unmodelled_keys, key);
  return refuse(fault, is_known ? WO_CONF_UNMODELLED_KEY : WO_CONF_UNKNOWN_KEY, key);
}

static gboolean parse_pair(WoAllocConf *self, const char *pair, WoConfFault *fault)
{
  g_autofree char *key = g_strndup(pair, strcspn(pair, ":="));
  const char *value = pair[strlen(key)] == ':' ? pair + strlen(key) + 1 : "";

  if (g_str_equal(key, "expandable_segments")) {
    self->settings.expandable_segments = g_str_equal(value, "True");
    return self->settings.expandable_segments || g_str_equal(value, "False") ||
           refuse(fault, WO_CONF_BAD_BOOLEAN, key);
  }
  if (g_str_equal(key, DIVISIONS_KEY))
    return parse_divisions(self->settings.divisions, value) ||
           refuse(fault, WO_CONF_BAD_DIVISIONS, key);
  if (g_str_equal(key, "max_split_size_mb"))
    return parse_mebibytes(key, value, 1, &self->settings.max_split_size, fault);
  if (g_str_equal(key, "max_non_split_rounding_mb"))
    return parse_mebibytes(key, value, 1, &self->max_non_split_rounding, fault);
  if (g_str_equal(key, "large_segment_size_mb"))
    return parse_mebibytes(key, value, MIN_LARGE_SEGMENT_MIB, &self->large_segment_size, fault);
  return g_str_equal(pair, "backend:native") || refuse_key(fault, key);
}

/* Splits at the commas outside brackets, and drops white space and quotes. */
static GStrv split_pairs(const char *text)
{
  g_autoptr(GString) plain = g_string_new(NULL);
  gboolean is_in_list = FALSE;
  for (; *text != '\0'; text++) {
    is_in_list = *text == '[' || (is_in_list && *text != ']');
    if (!g_ascii_isspace(*text) && strchr("'\"", *text) == NULL)
      g_string_append_c(plain, *text == ',' && !is_in_list ? ' ' : *text);
  }
  const char *name_end = strstr(plain->str, "ALLOC_CONF=");
  return g_strsplit(name_end != NULL ? strchr(name_end, '=') + 1 : plain->str, " ", -1);
}

static gboolean check_not_below_segment(const WoAllocConf *self, const char *key, gint64 bytes,
                                        WoConfFault *fault)
{
  gint64 least = wo_alloc_conf_large_segment_size(self);
  return bytes == 0 || bytes >= least || refuse_size(fault, key, least / WO_MIB);
}

gboolean wo_alloc_conf_read(WoAllocConf *self, const char *text, WoConfFault *fault)
{
  *self = (WoAllocConf){0};
  g_auto(GStrv) pairs = split_pairs(text);
  for (char **pair = pairs; *pair != NULL; pair++) {
    if (**pair != '\0' && !parse_pair(self, *pair, fault))
      return FALSE;
  }
  return check_not_below_segment(self, "max_split_size_mb", self->settings.max_split_size, fault) &&
         check_not_below_segment(self, "max_non_split_rounding_mb", self->max_non_split_rounding,
                                 fault);
}

void wo_conf_fault_clear(WoConfFault *self)
{
  g_clear_pointer(&self->key, g_free);
}

static gboolean has_expandable_segments(const WoDevice *device)
{
  for (gsize i = 0; i < device->segments.extents.len; i++) {
    if (wo_device_get_segment(device, i).flags & WO_EXTENT_EXPANDABLE)
      return TRUE;
  }
  return FALSE;
}

/* 0 where no segment states it. */
static gint64 find_large_page_size(const WoDevice *device)
{
  for (gsize i = 0; i < device->final_segments.len; i++) {
    gint64 page_size = device->final_segments.data[i].reservation.page_size;
    if (page_size >= MIN_LARGE_SEGMENT_MIB * WO_MIB)
      return page_size;
  }
  return 0;
}

/* The pair comes from a file and ends up in someone's shell. */
static gboolean is_safe_to_repeat(const char *pair)
{
  static const char safe[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_:.,+-%[]>";
  return strchr(pair, ':') != NULL && pair[strspn(pair, safe)] == '\0';
}

static WoAllocConf read_recorded_text(const char *text)
{
  WoAllocConf conf = {0};
  g_auto(GStrv) pairs = split_pairs(text);
  g_autoptr(GString) others = g_string_new(NULL);
  for (char **pair = pairs; *pair != NULL; pair++) {
    g_auto(WoConfFault) fault = {0};
    gboolean is_other = !parse_pair(&conf, *pair, &fault) &&
                        (fault.kind == WO_CONF_UNKNOWN_KEY || fault.kind == WO_CONF_UNMODELLED_KEY);
    if (is_other && is_safe_to_repeat(*pair) &&
        others->len + strlen(*pair) < MAX_OTHER_PAIRS_LENGTH)
      g_string_append_printf(others, "%s%s", others->len > 0 ? "," : "", *pair);
  }
  conf.other_pairs = others->len > 0 ? g_intern_string(others->str) : NULL;
  return conf;
}

WoAllocConf wo_alloc_conf_recorded(const WoDevice *device)
{
  /* Two of the sizes are stated nowhere but in the variable's text. */
  const char *text = wo_settings_lookup(device->settings, WO_ALLOC_CONF_VARIABLE);
  if (text == NULL || *text == '\0')
    text = wo_settings_lookup(device->settings, "PYTORCH_ALLOC_CONF");
  WoAllocConf conf = read_recorded_text(text != NULL ? text : "");

  conf.settings = *device->settings;
  memset(&conf.settings.stated, 0, sizeof conf.settings.stated);
  /* Old files have no settings, and some platforms accept this one and then ignore it. */
  if (device->segments.extents.len > 0)
    conf.settings.expandable_segments = has_expandable_segments(device);
  /* The text holds only the last of several calls that changed the settings. */
  gint64 page_size = find_large_page_size(device);
  if (page_size > 0 && page_size != wo_alloc_conf_large_segment_size(&conf))
    conf.large_segment_size = page_size;
  return conf;
}

static void append_key(GString *text, const char *key)
{
  g_string_append_printf(text, "%s%s:", text->len > 0 ? "," : "", key);
}

static void append_size(GString *text, const char *key, gint64 bytes)
{
  if (bytes == 0)
    return;
  append_key(text, key);
  g_string_append_printf(text, "%" G_GINT64_FORMAT, bytes / WO_MIB);
}

/* Names the last size too, since versions of PyTorch disagree on where ">" begins. */
static void append_divisions(GString *text, const guint *divisions)
{
  guint first = 0;
  while (first + 1 < WO_N_DIVISION_INTERVALS && divisions[first + 1] == divisions[0])
    first++;
  gboolean is_uniform = first + 1 == WO_N_DIVISION_INTERVALS;
  if (is_uniform && divisions[0] <= 1)
    return;
  append_key(text, DIVISIONS_KEY);
  if (is_uniform) {
    g_string_append_printf(text, "%u", divisions[0]);
    return;
  }

  guint last = WO_N_DIVISION_INTERVALS - 1;
  while (divisions[last - 1] == divisions[last])
    last--;
  g_string_append_c(text, '[');
  for (guint i = first; i <= last; i++)
    g_string_append_printf(text, "%u:%u,", 1U << i, divisions[i]);
  g_string_append_printf(text, ">:%u]", divisions[last]);
}

char *wo_alloc_conf_to_text(const WoAllocConf *self)
{
  GString *text =
      g_string_new(self->settings.expandable_segments ? "expandable_segments:True" : "");
  append_size(text, "large_segment_size_mb", self->large_segment_size);
  append_size(text, "max_split_size_mb", self->settings.max_split_size);
  append_size(text, "max_non_split_rounding_mb", self->max_non_split_rounding);
  append_divisions(text, self->settings.divisions);
  return g_string_free(text, FALSE);
}

char *wo_alloc_conf_to_line(const WoAllocConf *self)
{
  g_autofree char *modelled = wo_alloc_conf_to_text(self);
  const char *comma = *modelled != '\0' && self->other_pairs != NULL ? "," : "";
  g_autofree char *text = g_strconcat(modelled, comma, self->other_pairs, NULL);
  const char *quote = strpbrk(text, "[>") != NULL ? "'" : "";
  return g_strconcat(WO_ALLOC_CONF_VARIABLE "=", quote, text, quote, NULL);
}

gboolean wo_alloc_conf_equal(const WoAllocConf *a, const WoAllocConf *b)
{
  g_autofree char *one = wo_alloc_conf_to_text(a);
  g_autofree char *other = wo_alloc_conf_to_text(b);
  return g_str_equal(one, other);
}

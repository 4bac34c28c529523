#include "explain/wo-setting-notes.h"

#include "base/wo-error.h"

#include <glib/gi18n.h>

#define DIVISIONS_KEY "roundup_power2_divisions"

static const struct {
  const char *key;
  const char *meaning;
} meanings[] = {
    {"PYTORCH_CUDA_ALLOC_CONF", N_("The environment variable that the other settings come from")},
    {"PYTORCH_ALLOC_CONF", N_("The environment variable that the other settings come from")},
    {"max_split_size", N_("Free blocks of this size or more are never split")},
    {"garbage_collection_threshold",
     N_("Above this share of the device, old free blocks are given back; 0 turns it off")},
    {"expandable_segments",
     N_("Segments grow page by page, which leaves less memory in unusable pieces")},
    {"pinned_num_register_threads", N_("How many threads register pinned host memory")},
    {"release_lock_on_cudamalloc", N_("Other threads may allocate while one waits for the driver")},
    {"pinned_use_cuda_host_register",
     N_("Host memory is pinned by registering it, not by cudaHostAlloc")},
    {"graph_capture_record_stream_reuse",
     N_("Blocks used on several streams may be reused while a graph is captured")},
    {"max_round_threshold",
     N_("Pinned requests above this size are not rounded up to a power of two")},
    {"max_cached_size", N_("Pinned blocks above this size are not kept for reuse")},
    {DIVISIONS_KEY, N_("Requests round up to one of this many steps between powers of two")},
};

static void free_note(gpointer data)
{
  WoSettingNote *note = data;
  g_free(note->key);
  g_free(note->value);
  g_free(note);
}

static void add_note(GPtrArray *notes, const char *key, const char *value)
{
  WoSettingNote *note = g_new0(WoSettingNote, 1);
  note->key = wo_text_printable(key);
  note->value = wo_text_printable(*value != '\0' ? value : _("Not set"));
  for (gsize i = 0; i < G_N_ELEMENTS(meanings); i++) {
    if (g_str_equal(key, meanings[i].key))
      note->meaning = _(meanings[i].meaning);
  }
  g_ptr_array_add(notes, note);
}

static char *describe_divisions(const WoSettings *settings)
{
  g_autoptr(GString) text = g_string_new(NULL);
  for (guint i = 0; i < WO_N_DIVISION_INTERVALS; i++) {
    guint divisions = settings->divisions[i];
    if (i > 0 && divisions == settings->divisions[i - 1])
      continue;
    g_autofree char *amount = divisions > 1 ? g_strdup_printf("%u", divisions) : g_strdup(_("Off"));
    if (i == 0) {
      g_string_append(text, amount);
    } else {
      g_string_append(text, "; ");
      g_string_append_printf(text, _("from %s: %s"), wo_format_bytes(WO_MIB << i).text, amount);
    }
  }
  return g_strdup(text->str);
}

GPtrArray *wo_setting_notes_collect(const WoSettings *settings)
{
  GPtrArray *notes = g_ptr_array_new_with_free_func(free_note);
  gboolean has_divisions = FALSE;
  for (gsize i = 0; i < settings->stated.len; i++) {
    const WoSetting *setting = &settings->stated.data[i];
    if (g_str_has_prefix(setting->key, DIVISIONS_KEY ".")) {
      g_autofree char *divisions = describe_divisions(settings);
      if (!has_divisions)
        add_note(notes, DIVISIONS_KEY, divisions);
      has_divisions = TRUE;
    } else if (g_str_equal(setting->key, "max_split_size")) {
      gint64 limit = settings->max_split_size;
      add_note(notes, setting->key, limit > 0 ? wo_format_bytes(limit).text : _("Unlimited"));
    } else {
      add_note(notes, setting->key, setting->value);
    }
  }
  return notes;
}

char *wo_alloc_conf_describe(const WoAllocConf *self)
{
  g_autofree char *text = wo_alloc_conf_to_text(self);
  return g_strdup(*text != '\0' ? text : _("the defaults"));
}

static char *describe_expected_value(const WoConfFault *fault)
{
  if (fault->kind == WO_CONF_BAD_BOOLEAN)
    return g_strdup(_("“:True” or “:False”"));
  if (fault->kind == WO_CONF_BAD_DIVISIONS)
    return g_strdup(_("a power of two, or a list such as [256:1,512:2,>:4]"));
  return g_strdup_printf(_("a whole number of MiB, at least %s"),
                         wo_format_count(fault->least_mib).text);
}

gboolean wo_alloc_conf_parse(WoAllocConf *self, const char *text, GError **error)
{
  g_auto(WoConfFault) fault = {0};
  if (wo_alloc_conf_read(self, text, &fault))
    return TRUE;

  if (fault.kind == WO_CONF_UNKNOWN_KEY) {
    g_set_error(error, WO_ERROR, WO_ERROR_MALFORMED,
                _("unknown allocator setting “%s”; the replay models %s"), fault.key,
                WO_MODELLED_SETTINGS);
  } else if (fault.kind == WO_CONF_UNMODELLED_KEY) {
    g_set_error(error, WO_ERROR, WO_ERROR_LIMIT, _("the replay does not model “%s”, only %s"),
                fault.key, WO_MODELLED_SETTINGS);
  } else {
    g_autofree char *expected = describe_expected_value(&fault);
    g_set_error(error, WO_ERROR, WO_ERROR_MALFORMED, _("%s takes %s"), fault.key, expected);
  }
  return FALSE;
}

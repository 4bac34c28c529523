#include "read/json/wo-json-file.h"

#include "base/wo-error.h"
#include "read/json/wo-json-snapshot.h"
#include "read/profiler/wo-memory-timeline.h"
#include "read/profiler/wo-profile-import.h"
#include "read/profiler/wo-profile-read.h"
#include "read/snapshot/wo-import.h"
#include "read/wo-form.h"

typedef struct {
  WoJsonSplitter json;
  WoParsed parsed;
  WoProfile profile;
  WoSnapshot *snapshot;
  gboolean has_timeline; /* which went straight into the snapshot */
} Reader;

static gboolean read_root_member(Reader *self)
{
  WoJsonSplitter *json = &self->json;
  WoParsed *parsed = &self->parsed;
  WoKey key = wo_json_find_root_key(json, parsed);
  if (key == WO_KEY_NONE) {
    parsed->cut_key = WO_KEY_NONE;
    return wo_profile_read_member(&self->profile, json);
  }

  parsed->cut_key = key;
  wo_parsed_append(parsed, parsed->root, wo_value(WO_VALUE_STRING, key));
  return wo_json_next(json) && wo_json_append_value(json, parsed, parsed->root);
}

static gboolean read_root_object(Reader *self)
{
  while (wo_json_next(&self->json)) {
    if (self->json.token == WO_JSON_END)
      return TRUE;
    if (!read_root_member(self))
      return FALSE;
  }
  return FALSE;
}

static gboolean read_segments_or_timeline(Reader *self)
{
  WoJsonSplitter *json = &self->json;
  for (gsize i = 0; wo_json_next(json); i++) {
    if (json->token == WO_JSON_END)
      return TRUE;
    if (i == 0 && json->token == WO_JSON_ARRAY) {
      self->has_timeline = wo_memory_timeline_read(json, self->snapshot);
      return self->has_timeline;
    }
    if (!wo_json_append_value(json, &self->parsed, self->parsed.root))
      return FALSE;
    if (!wo_parsed_is_snapshot(&self->parsed))
      return wo_form_refuse(WO_FORM_JSON, json->error);
  }
  return FALSE;
}

/* A trace can be a bare array too. Every trace event has this key, and no segment does. */
static gboolean read_root_array(Reader *self)
{
  static const char phase_key[] = "\"ph\"";
  WoSource *source = self->json.source;
  gsize size = MIN(wo_source_available(source), WO_PROFILE_FIRST_EVENT_SIZE);
  const guint8 *key = memmem(source->at, size, phase_key, strlen(phase_key));
  if (key != NULL && memmem(source->at, size, "\"total_size\"", strlen("\"total_size\"")) == NULL)
    return wo_profile_read_events(&self->profile, &self->json);
  return read_segments_or_timeline(self);
}

static gboolean read_root(Reader *self)
{
  WoJsonSplitter *json = &self->json;
  if (!wo_json_next(json))
    return FALSE;
  if (json->token != WO_JSON_OBJECT && json->token != WO_JSON_ARRAY)
    return wo_form_refuse(WO_FORM_JSON, json->error);

  gboolean is_object = json->token == WO_JSON_OBJECT;
  self->parsed.root = wo_parsed_new_container(
      &self->parsed, is_object ? WO_VALUE_DICT : WO_VALUE_LIST, json->offset);
  if (is_object)
    return read_root_object(self);
  return wo_source_fill(json->source, WO_PROFILE_FIRST_EVENT_SIZE, json->error) &&
         read_root_array(self);
}

static gboolean import(Reader *self, WoSnapshot *snapshot, GError **error)
{
  if (self->has_timeline)
    return TRUE;
  if (self->profile.has_events)
    return wo_profile_import(&self->profile, snapshot, error);
  self->parsed.size = wo_source_offset(self->json.source);
  if (!wo_parsed_is_snapshot(&self->parsed))
    return wo_form_refuse(WO_FORM_JSON, error);
  return wo_import_snapshot(&self->parsed, snapshot, error);
}

gboolean wo_json_file_read(WoSource *source, WoSnapshot *snapshot, GError **error)
{
  g_autoptr(GError) cause = NULL;
  g_autofree Reader *self = g_new0(Reader, 1);
  self->snapshot = snapshot;
  wo_json_splitter_init(&self->json, source, &cause);
  wo_parsed_init(&self->parsed, &snapshot->symbols, source->budget);
  wo_profile_init(&self->profile, &snapshot->symbols, source->budget);

  gboolean is_read = FALSE;
  if (read_root(self)) {
    is_read = import(self, snapshot, error);
  } else {
    self->parsed.is_cut = g_error_matches(cause, WO_ERROR, WO_ERROR_TRUNCATED);
    self->profile.is_cut = self->parsed.is_cut;
    is_read = self->parsed.is_cut && import(self, snapshot, NULL) && snapshot->devices.len > 0;
    if (!is_read)
      g_propagate_error(error, g_steal_pointer(&cause));
  }

  wo_profile_clear(&self->profile);
  wo_parsed_clear(&self->parsed);
  wo_json_splitter_clear(&self->json);
  return is_read;
}

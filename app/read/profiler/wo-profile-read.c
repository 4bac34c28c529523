#include "read/profiler/wo-profile-read.h"

#include <math.h>

/* Times stay so small that three of them add up without overflow. */
#define MAX_TIME_NS 0x1p61
/* Kernels can have far longer ones, but they are no calls. */
#define MAX_NAME_SIZE 4096

static gboolean has_text(const WoJsonSplitter *json)
{
  return json->token == WO_JSON_NUMBER || json->token == WO_JSON_STRING;
}

/* Each of these reads the value after the current key, and ignores one of the wrong type. */
static gboolean read_integer(WoJsonSplitter *json, gint64 *integer)
{
  guint64 magnitude;
  gboolean is_negative;
  double real;
  if (!wo_json_next(json))
    return FALSE;
  if (has_text(json) && wo_json_get_integer(json, &magnitude, &is_negative))
    *integer = (gint64)(is_negative ? -magnitude : magnitude);
  else if (has_text(json) && wo_json_get_real(json, &real) && fabs(real) < 0x1p63)
    *integer = (gint64)real;
  return wo_json_skip(json);
}

static gboolean read_time(WoJsonSplitter *json, gint64 *time_ns)
{
  double microseconds;
  if (!wo_json_next(json))
    return FALSE;
  if (has_text(json) && wo_json_get_real(json, &microseconds) &&
      fabs(microseconds) * 1000 < MAX_TIME_NS) {
    /* In two parts, since a double cannot hold a Unix time in nanoseconds. */
    double whole = floor(microseconds);
    *time_ns = (gint64)whole * 1000 + llround((microseconds - whole) * 1000);
  }
  return wo_json_skip(json);
}

static gboolean read_text(WoJsonSplitter *json, char *text, gsize capacity, gsize *size)
{
  if (!wo_json_next(json))
    return FALSE;
  *size = has_text(json) ? MIN(json->size, capacity - 1) : 0;
  if (*size > 0)
    memcpy(text, json->text, *size);
  text[*size] = '\0';
  return wo_json_skip(json);
}

static gboolean skip_value(WoJsonSplitter *json)
{
  return wo_json_next(json) && wo_json_skip(json);
}

static gboolean read_category(WoJsonSplitter *json, WoProfileEvent *event)
{
  char name[WO_PROFILE_ID_SIZE];
  gsize size;
  if (!read_text(json, name, sizeof name, &size))
    return FALSE;
  if (g_str_equal(name, "cpu_op") || g_str_equal(name, "Operator"))
    event->category = WO_PROFILE_OPERATOR;
  else if (g_str_equal(name, "python_function"))
    event->category = WO_PROFILE_PYTHON;
  else if (g_str_equal(name, "user_annotation"))
    event->category = WO_PROFILE_ANNOTATION;
  return TRUE;
}

static gboolean read_argument(WoJsonSplitter *json, WoProfileEvent *event)
{
  if (wo_json_text_is(json, "Bytes"))
    return read_integer(json, &event->change.bytes);
  if (wo_json_text_is(json, "Addr"))
    return read_integer(json, &event->change.address);
  if (wo_json_text_is(json, "Total Allocated"))
    return read_integer(json, &event->change.total_allocated);
  if (wo_json_text_is(json, "Total Reserved"))
    return read_integer(json, &event->change.total_reserved);
  if (wo_json_text_is(json, "Device Type"))
    return read_integer(json, &event->device_type);
  if (wo_json_text_is(json, "Device Id"))
    return read_integer(json, &event->device_index);
  return skip_value(json);
}

/* Other events' arguments are most of the file, and not always valid JSON. */
static gboolean read_arguments(WoJsonSplitter *json, WoProfileEvent *event)
{
  if (!wo_json_next(json))
    return FALSE;
  if (json->token != WO_JSON_OBJECT || (event->name_size > 0 && !wo_profile_event_is_change(event)))
    return wo_json_skip(json);
  while (wo_json_next(json)) {
    if (json->token == WO_JSON_END)
      return TRUE;
    if (!read_argument(json, event))
      break;
  }
  return FALSE;
}

static gboolean read_field(WoJsonSplitter *json, WoProfileEvent *event)
{
  gsize size;
  if (wo_json_text_is(json, "name"))
    return read_text(json, event->name, MAX_NAME_SIZE, &event->name_size);
  if (wo_json_text_is(json, "cat"))
    return read_category(json, event);
  if (wo_json_text_is(json, "pid"))
    return read_text(json, event->thread[0], WO_PROFILE_ID_SIZE, &size);
  if (wo_json_text_is(json, "tid"))
    return read_text(json, event->thread[1], WO_PROFILE_ID_SIZE, &size);
  if (wo_json_text_is(json, "ts"))
    return read_time(json, &event->time_ns);
  if (wo_json_text_is(json, "dur"))
    return read_time(json, &event->duration_ns);
  if (wo_json_text_is(json, "args"))
    return read_arguments(json, event);
  return skip_value(json);
}

static gboolean read_event(WoProfile *self, WoJsonSplitter *json)
{
  char name[MAX_NAME_SIZE];
  name[0] = '\0';
  WoProfileEvent event = {json->offset, .duration_ns = -1, .name = name};
  event.change.address = WO_PROFILE_UNSTATED;
  event.change.total_allocated = WO_PROFILE_UNSTATED;
  event.change.total_reserved = WO_PROFILE_UNSTATED;
  while (wo_json_next(json)) {
    if (json->token == WO_JSON_END)
      return wo_profile_add(self, &event, json->error);
    if (!read_field(json, &event))
      break;
  }
  return FALSE;
}

/* Calls `read` on each object of the array that the current token starts. */
static gboolean read_objects(WoProfile *self, WoJsonSplitter *json,
                             gboolean (*read)(WoProfile *self, WoJsonSplitter *json))
{
  if (json->token != WO_JSON_ARRAY)
    return wo_json_skip(json);
  while (wo_json_next(json)) {
    if (json->token == WO_JSON_END)
      return TRUE;
    if (!(json->token == WO_JSON_OBJECT ? read(self, json) : wo_json_skip(json)))
      break;
  }
  return FALSE;
}

gboolean wo_profile_read_events(WoProfile *self, WoJsonSplitter *json)
{
  self->has_events = TRUE;
  self->has_all_events = read_objects(self, json, read_event);
  return self->has_all_events;
}

static gboolean read_device(WoProfile *self, WoJsonSplitter *json)
{
  gint64 index = -1;
  gint64 capacity = 0;
  gboolean is_read = TRUE;
  while (is_read && (is_read = wo_json_next(json)) && json->token != WO_JSON_END) {
    if (wo_json_text_is(json, "id"))
      is_read = read_integer(json, &index);
    else if (wo_json_text_is(json, "totalGlobalMem"))
      is_read = read_integer(json, &capacity);
    else
      is_read = skip_value(json);
  }
  if (index >= 0 && index <= WO_MAX_DEVICE_INDEX)
    self->capacities[index] = CLAMP(capacity, 0, WO_MAX_BYTES);
  return is_read;
}

gboolean wo_profile_read_member(WoProfile *self, WoJsonSplitter *json)
{
  if (wo_json_text_is(json, "traceEvents"))
    return wo_json_next(json) && wo_profile_read_events(self, json);
  if (wo_json_text_is(json, "deviceProperties"))
    return wo_json_next(json) && read_objects(self, json, read_device);
  if (wo_json_text_is(json, "baseTimeNanoseconds"))
    return read_integer(json, &self->base_time_ns);
  return skip_value(json);
}

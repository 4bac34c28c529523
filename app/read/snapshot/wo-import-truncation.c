#include "read/snapshot/wo-import.h"

static gboolean is_whole(const WoParsed *parsed, const WoFields *root, WoKey key, WoKey host_key)
{
  return wo_fields_has(root, key) && parsed->cut_key != key && parsed->cut_key != host_key;
}

/* The traces before the one that was being read. */
static int count_whole_traces(const WoParsed *parsed, const WoFields *root)
{
  WoValue traces = wo_fields_get(root, WO_KEY_DEVICE_TRACES);
  if (traces.kind != WO_VALUE_LIST)
    return 0;
  gsize count = MIN(wo_parsed_container(parsed, traces)->items.len, G_MAXINT);
  return (int)count - (parsed->cut_key == WO_KEY_DEVICE_TRACES);
}

void wo_import_truncation(const WoParsed *parsed, const WoFields *root, WoSnapshot *snapshot)
{
  if (!is_whole(parsed, root, WO_KEY_SEGMENTS, WO_KEY_HOST_SEGMENTS))
    snapshot->truncation = WO_TRUNCATED_IN_STATE;
  else if (!is_whole(parsed, root, WO_KEY_DEVICE_TRACES, WO_KEY_HOST_TRACES))
    snapshot->truncation = WO_TRUNCATED_IN_TRACE;
  else
    snapshot->truncation = WO_TRUNCATED_IN_EXTRAS;

  int n_whole_traces = count_whole_traces(parsed, root);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    WoDevice *device = snapshot->devices.data[i];
    gboolean has_whole_trace = device->kind == WO_DEVICE_GPU
                                   ? device->index < n_whole_traces
                                   : is_whole(parsed, root, WO_KEY_HOST_TRACES, WO_KEY_HOST_TRACES);
    device->is_cut = snapshot->truncation == WO_TRUNCATED_IN_STATE || !has_whole_trace;
  }
}

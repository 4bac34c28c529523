#include "read/snapshot/wo-import.h"

static gboolean is_whole(const WoDocument *document, const WoRecord *root, WoKey key,
                         WoKey host_key)
{
  return wo_record_has(root, key) && document->cut_key != key && document->cut_key != host_key;
}

/* The traces before the one that was being read. */
static int count_whole_traces(const WoDocument *document, const WoRecord *root)
{
  WoValue traces = wo_record_get(root, WO_KEY_DEVICE_TRACES);
  if (traces.kind != WO_VALUE_LIST)
    return 0;
  gsize count = MIN(wo_document_container(document, traces)->items.len, G_MAXINT);
  return (int)count - (document->cut_key == WO_KEY_DEVICE_TRACES);
}

void wo_import_truncation(const WoDocument *document, const WoRecord *root, WoSnapshot *snapshot)
{
  if (!is_whole(document, root, WO_KEY_SEGMENTS, WO_KEY_HOST_SEGMENTS))
    snapshot->truncation = WO_TRUNCATED_IN_STATE;
  else if (!is_whole(document, root, WO_KEY_DEVICE_TRACES, WO_KEY_HOST_TRACES))
    snapshot->truncation = WO_TRUNCATED_IN_TRACE;
  else
    snapshot->truncation = WO_TRUNCATED_IN_EXTRAS;

  int n_whole_traces = count_whole_traces(document, root);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    WoDevice *device = snapshot->devices.data[i];
    gboolean has_whole_trace =
        device->kind == WO_DEVICE_GPU
            ? device->index < n_whole_traces
            : is_whole(document, root, WO_KEY_HOST_TRACES, WO_KEY_HOST_TRACES);
    device->is_cut = snapshot->truncation == WO_TRUNCATED_IN_STATE || !has_whole_trace;
  }
}

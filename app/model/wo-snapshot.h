/* Everything in one file. A reader appends events, final segments and marks, then finishes it. */
#pragma once

#include "model/wo-device.h"
#include "model/wo-recording-info.h"

#define WO_MAX_DEVICE_INDEX 1023

/* Where a file that was cut off ends. */
typedef enum {
  WO_TRUNCATED_NOWHERE,
  WO_TRUNCATED_IN_STATE,  /* the final state is incomplete, and perhaps the traces too */
  WO_TRUNCATED_IN_TRACE,  /* the final state is whole, but events that lead to it are missing */
  WO_TRUNCATED_IN_EVENTS, /* the form states no final state, so the cut has become the end */
  WO_TRUNCATED_IN_EXTRAS, /* after both */
} WoTruncation;

/* A tensor that a model was called with. Those of one call are adjacent, and hold until the next.
 */
typedef struct {
  gint64 time_us;
  WoStringId name; /* 0 stands for a call whose inputs are none or not known */
  WoStringId shape;
  WoStringId dtype;
  gboolean begins_call;
} WoInput;

/* One run of a notebook's cell. It lasts until the next begins. */
typedef struct {
  gint64 time_us;
  guint32 number;
} WoNotebookCell;

struct WoSnapshot {
  WoTruncation truncation;
  WoSymbols symbols;
  WoSettings settings;
  WO_VECTOR(WoDevice *) devices; /* those with events or segments: GPUs by index, then the host */
  WO_VECTOR(WoMark) marks;
  WO_VECTOR(WoInput) inputs;
  WO_VECTOR(WoNotebookCell) cells; /* in the order in which they ran */
  WoRecordingInfo recording;
};

WoSnapshot *wo_snapshot_new(void);
WoSnapshot *wo_snapshot_ref(WoSnapshot *self);
void wo_snapshot_unref(WoSnapshot *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoSnapshot, wo_snapshot_unref)

WoDevice *wo_snapshot_ensure_device(WoSnapshot *self, WoDeviceKind kind, int index);
/* Derives the rest of the model. Fails where sizes are too large to add up, or memory is short. */
gboolean wo_snapshot_finish(WoSnapshot *self, GError **error);

static inline gboolean wo_snapshot_is_of_notebook(const WoSnapshot *self)
{
  return self->cells.len > 0;
}

/* The cell that ran the event before `moment`, or NULL; and the moment at which it began, or 0. */
const WoNotebookCell *wo_device_find_cell(const WoDevice *device, WoMoment moment);
WoMoment wo_device_find_cell_start(const WoDevice *device, WoMoment moment);

/* Whether the job died of an OOM whose event the file lacks. */
gboolean wo_device_ends_in_missing_oom(const WoDevice *device);
/* Whether a recording knows of an OOM that none of its devices counts, as of the host's memory. */
gboolean wo_snapshot_has_oom_of_no_device(const WoSnapshot *self);

/* NULL if there is no such device. */
const WoDevice *wo_snapshot_find_device(const WoSnapshot *self, WoDeviceKind kind, int index);
/* The device that ran out of memory, else the busiest. NULL when there is none. */
const WoDevice *wo_snapshot_default_device(const WoSnapshot *self);
/* The device that a user named: a GPU's index, "pinned" or "cpu"; NULL for the default. */
const WoDevice *wo_snapshot_choose_device(const WoSnapshot *self, const char *name, GError **error);
/* Whether the name has one of those forms, so that a usage error can be told before loading. */
gboolean wo_device_name_is_valid(const char *name);

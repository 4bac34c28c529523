/* What the job's model was called with. */
#pragma once

#include "model/wo-snapshot.h"

typedef struct {
  const WoInput *tensors;
  gsize count;     /* 0 where they are not known */
  WoMoment moment; /* from which they hold: just after the call's first allocation */
} WoCallInputs;

/* The call whose first tensor has this index in the snapshot's inputs. */
WoCallInputs wo_inputs_get(const WoDevice *device, gsize index);
/* Of the latest call before that event. */
WoCallInputs wo_inputs_before(const WoDevice *device, guint32 event);

/* A snapshot in the form of `torch.cuda.memory._dump_snapshot()`. */
#pragma once

#include "export/wo-output.h"
#include "model/wo-snapshot.h"

gboolean wo_snapshot_write_pickle(const WoSnapshot *snapshot, WoOutput *output, GError **error);

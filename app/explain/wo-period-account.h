/* The words for a period and for the blocks in it. Free the results with g_free(), unless they are
 * const. All are printable. */
#pragma once

#include "query/wo-block-order.h"
#include "query/wo-period.h"

/* "Still alive" */
const char *wo_measure_label(WoMeasure measure);
/* "Allocated in the range, and still alive at its end" */
const char *wo_measure_meaning(WoMeasure measure);

/* "Events 12 to 340" */
char *wo_describe_event_range(WoMomentRange period);
/* "Grew by 4 MiB, from 8 MiB to 12 MiB", with a warning if it is thinned; for a period of one
 * moment, "Event 12: 8 MiB requested". */
char *wo_describe_period_change(const WoDevice *device, WoMomentRange period);

/* "Still alive: 160 blocks, 640 MiB" */
char *wo_describe_block_total(const WoBlockChoice *blocks, WoAmount total);
const char *wo_block_column_title(WoBlockColumn column);
/* Whether the file can have anything to show in it. Lines are left to the tree where tensors have
 * names. */
gboolean wo_block_column_is_useful(const WoFacts *facts, WoBlockColumn column);
/* NULL where it is not known. */
char *wo_describe_block_cell(const WoFacts *facts, guint32 allocation, WoBlockColumn column);

/* Puts a list of allocations in the order of a table's column, in linear time. */
#pragma once

#include "query/wo-attribute-keys.h"

typedef enum {
  WO_BLOCK_SIZE,
  WO_BLOCK_SHAPE,
  WO_BLOCK_DTYPE,
  WO_BLOCK_NAME, /* the tensor's, or else its module's */
  WO_BLOCK_ROLE,
  WO_BLOCK_LINE,
  WO_BLOCK_STEP, /* sorts by birth */
  WO_BLOCK_LIFETIME,
  WO_BLOCK_HOLDER,
  WO_N_BLOCK_COLUMNS,
} WoBlockColumn;

/* What a column of shapes, dtypes, names or holders shows; 0 for any other. */
WoTextId wo_block_find_text(const WoFacts *facts, guint32 allocation, WoBlockColumn column);

/* Texts sort as file names do, with line 9 before line 27, and the unknown come last either way.
 * Equal blocks keep their order. */
void wo_blocks_sort(const WoFacts *facts, WoKeyLabelFunc label, WoBlockColumn column,
                    gboolean descending, WoIndexVector *allocations);

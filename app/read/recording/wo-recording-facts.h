/* Turns what a recording of version 2 says of its blocks into contexts, inputs and source lines. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/recording/wo-recording-symbols.h"

/* Set the first field and zero the rest. */
typedef struct {
  WoSymbolImport *symbols;
  WoAddressTable contexts; /* by origin and shape */
  WoInterner tensors;      /* a context and what a census said of its block */
  WoIndexVector tensor_contexts;
} WoFactImport;

void wo_fact_import_clear(WoFactImport *self);

/* Fills in the stack and context of a described entry's event. */
void wo_fact_import_describe(WoFactImport *self, const WcEntry *entry, WoEvent *event);
/* The block's context, with what a WC_TENSOR entry says of it. */
WoContextId wo_fact_import_tensor(WoFactImport *self, const WcEntry *entry, const WoBlock *block);
void wo_fact_import_inputs(WoFactImport *self, guint32 number, gint64 time_us,
                           WoSnapshot *snapshot);
void wo_fact_import_source(WoFactImport *self);
/* See WoRecordingInfo. */
WoStringId wo_fact_import_missing(WoFactImport *self);

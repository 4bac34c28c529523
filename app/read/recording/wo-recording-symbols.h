/* Turns a recording's symbols into a snapshot's, each when it is first used. */
#pragma once

#include "base/wo-address-table.h"
#include "model/wo-snapshot.h"
#include "read/recording/wo-recording.h"

/* Set the first two fields and zero the rest. */
typedef struct {
  const WoRecording *recording;
  WoSymbols *symbols;
  /* By the recording's number: one more than the snapshot's, or 0. */
  WoIndexVector strings;
  WoIndexVector frames;
  WoIndexVector stacks;
  WoAddressTable contexts;
  WoAddressTable cells;  /* by the snapshot's string of a file: the number of its cell symbol */
  gboolean lacks_stacks; /* one was asked for that the recording has not defined */
} WoSymbolImport;

void wo_symbol_import_clear(WoSymbolImport *self);

/* Call it first, since it decides what the files of a notebook's cells are called. */
void wo_symbol_import_cells(WoSymbolImport *self, gint64 start_us, WoSnapshot *snapshot);
/* Turns a line of such a file into that of its cell, and leaves any other as it is. */
void wo_symbol_import_place(WoSymbolImport *self, WoStringId *file, gint64 *line);

/* A number that the recording has not defined counts as 0. */
WoStringId wo_symbol_import_string(WoSymbolImport *self, guint32 number);
WoStackId wo_symbol_import_stack(WoSymbolImport *self, guint32 number);
WoContextId wo_symbol_import_context(WoSymbolImport *self, guint16 queue, guint16 thread);
WoStringId wo_symbol_import_property(WoSymbolImport *self, const char *key);
void wo_symbol_import_settings(WoSymbolImport *self, WoSettings *settings);

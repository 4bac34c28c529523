/* Turns a recording's symbols into a snapshot's, each when it is first used. */
#pragma once

#include "base/wo-address-table.h"
#include "model/wo-settings.h"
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
  gboolean lacks_stacks; /* one was asked for that the recording has not defined */
} WoSymbolImport;

void wo_symbol_import_clear(WoSymbolImport *self);

/* A number that the recording has not defined counts as 0. */
WoStringId wo_symbol_import_string(WoSymbolImport *self, guint32 number);
WoStackId wo_symbol_import_stack(WoSymbolImport *self, guint32 number);
WoContextId wo_symbol_import_context(WoSymbolImport *self, guint16 queue, guint16 thread);
WoStringId wo_symbol_import_property(WoSymbolImport *self, const char *key);
void wo_symbol_import_settings(WoSymbolImport *self, WoSettings *settings);

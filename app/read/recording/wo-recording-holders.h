/* Turns a recording's searches for holders into a device's. */
#pragma once

#include "model/wo-device.h"
#include "read/recording/wo-recording-symbols.h"

/* Whether any search found memory on the device with that number. */
gboolean wo_holder_import_has_device(const WoRecording *recording, guint8 number);
/* A job can make thousands, so this takes the latest few, and the first at an OOM. */
void wo_holder_import(WoSymbolImport *symbols, guint8 number, WoDevice *device);

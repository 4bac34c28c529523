/* From a parsed document to the model: what the snapshot's top-level keys and segments mean. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/snapshot/wo-parsed.h"

gboolean wo_document_is_snapshot(const WoDocument *document);
/* The document must have been built on the snapshot's symbols. It loses its event table. */
gboolean wo_import_snapshot(WoDocument *document, WoSnapshot *snapshot, GError **error);
void wo_import_settings(WoDocument *document, WoValue dict, WoSettings *settings);
/* Notes which parts of an imported snapshot the cut in its document has left incomplete. */
void wo_import_truncation(const WoDocument *document, const WoRecord *root, WoSnapshot *snapshot);

/* Takes directories, hosts and user names out of a snapshot's text, for sharing it in public.
 *
 * A frame's path keeps just enough to be classified as before, so that a redacted snapshot is
 * explained in the same way: the user's files become bare names, and a library's keep their path
 * below site-packages. */
#pragma once

#include "export/wo-user-names.h"
#include "infer/wo-frames.h"

typedef struct WoRedactor WoRedactor;

/* Learns the user names from the paths in the symbols. Borrows `rules`, which may be NULL. */
WoRedactor *wo_redactor_new(const WoSymbols *symbols, const WoFrameRules *rules);
void wo_redactor_free(WoRedactor *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRedactor, wo_redactor_free)

/* The file name of a frame with that function. Different paths stay different. */
const char *wo_redactor_path(WoRedactor *self, const char *path, const char *function);
/* Any other text, which may mention paths and URLs. An exception's message is WO_TEXT_PROSE. Takes
 * any bytes. */
char *wo_redactor_text(WoRedactor *self, const char *text, WoTextKind kind);
/* The path of a holder, or several, which also lose their keys: `cache['ada']` becomes `cache[*]`.
 */
char *wo_redactor_holder_path(WoRedactor *self, const char *path);

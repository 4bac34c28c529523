#pragma once

#include "explain/wo-inspection.h"

/* `why_empty` may be NULL, for the usual reason. */
void wo_inspection_add_stack(WoInspection *self, const WoSites *sites, const char *title,
                             WoStackId stack, const char *why_empty);
void wo_inspection_add_preformatted(WoInspection *self, const char *title, const char *text);

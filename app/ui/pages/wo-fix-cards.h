/* The Overview's fixes, and allocator settings to copy. */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

/* "PYTORCH_CUDA_ALLOC_CONF=..." with a button that copies it. */
GtkWidget *wo_setting_line_new(const WoAllocConf *conf);

/* Looks for the fixes of the session's present scene on a worker, and shows the box once it has the
 * first. The others go into `advice`, which may be NULL and must live as long as the box. */
void wo_fix_cards_fill(GtkBox *box, GtkBox *advice, WoSession *session);

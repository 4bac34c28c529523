/* Allocator settings to copy. */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

/* "PYTORCH_CUDA_ALLOC_CONF=..." with a button that copies it. */
GtkWidget *wo_setting_line_new(const WoAllocConf *conf);

/* The Overview's recommendation for the session's present scene. It is looked for on a worker, and
 * the card stays hidden unless there is one. */
GtkWidget *wo_setting_card_new(WoSession *session);

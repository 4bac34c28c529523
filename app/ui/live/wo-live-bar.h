/* Above a followed job's views: its state and figures, pause, resume and stop, and a banner for
 * each alert. It emits "explain" (WoAlertKind) when a banner's button is clicked, and "searching"
 * once the job has been asked for its holders. */
#pragma once

#include "ui/live/wo-live.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_LIVE_BAR (wo_live_bar_get_type())
G_DECLARE_FINAL_TYPE(WoLiveBar, wo_live_bar, WO, LIVE_BAR, GtkBox)

GtkWidget *wo_live_bar_new(WoLive *live);

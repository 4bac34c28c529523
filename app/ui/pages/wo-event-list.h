/* Every event of the trace; the selected row is the session's cursor. */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_EVENT_LIST (wo_event_list_get_type())
G_DECLARE_FINAL_TYPE(WoEventList, wo_event_list, WO, EVENT_LIST, AdwBin)

GtkWidget *wo_event_list_new(WoSession *session);

/* What If's switches: one for each remedy that applies, with what it saves. */
#pragma once

#include "ui/state/wo-predictor.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_REMEDY_LIST (wo_remedy_list_get_type())
G_DECLARE_FINAL_TYPE(WoRemedyList, wo_remedy_list, WO, REMEDY_LIST, GtkBox)

/* It is hidden where none applies. */
GtkWidget *wo_remedy_list_new(WoPredictor *predictor);

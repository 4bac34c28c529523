/* What If's batch: a logarithmic slider and a number, with the largest batch that fits marked. */
#pragma once

#include "ui/state/wo-predictor.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_BATCH_SLIDER (wo_batch_slider_get_type())
G_DECLARE_FINAL_TYPE(WoBatchSlider, wo_batch_slider, WO, BATCH_SLIDER, GtkBox)

/* It is hidden where the batch is not known. */
GtkWidget *wo_batch_slider_new(WoPredictor *predictor);

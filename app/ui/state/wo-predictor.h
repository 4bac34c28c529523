/* Runs What If's replays for a session on a worker, and puts the chosen prediction on its plots. It
 * does nothing until it is made active, and needs no display.
 *
 * One prediction is made at a time, for the latest choice, so a fast drag queues up nothing. Its
 * slower figures follow on a second worker.
 *
 * A scene that replaces another of the same device is replayed only once it has lasted a while, so
 * that following a live job starts no replays. Until then the old results stay, as outdated. */
#pragma once

#include "ui/state/wo-outlook.h"
#include "ui/state/wo-session.h"

#define WO_SETTLING_MS 1500

#define WO_TYPE_PREDICTOR (wo_predictor_get_type())
G_DECLARE_FINAL_TYPE(WoPredictor, wo_predictor, WO, PREDICTOR, GObject)

/* It emits "changed" whenever one of the getters may have a new answer. */
WoPredictor *wo_predictor_new(WoSession *session);

void wo_predictor_set_active(WoPredictor *self, gboolean is_active);
/* 0 for the recorded one. */
void wo_predictor_set_batch(WoPredictor *self, gint64 batch);
void wo_predictor_switch_remedy(WoPredictor *self, const WoRemedy *remedy, gboolean is_on);
void wo_predictor_set_conf(WoPredictor *self, const WoAllocConf *conf);
/* 0 for the recorded one. */
void wo_predictor_set_capacity(WoPredictor *self, gint64 capacity);
/* Replays the session's scene now, if the results are outdated. */
void wo_predictor_refresh(WoPredictor *self);

const WoChoice *wo_predictor_get_choice(WoPredictor *self);
/* The latest results, or NULL. While it is busy, the outlook may be of an earlier prediction. */
WoPrediction *wo_predictor_get_prediction(WoPredictor *self);
const WoOutlook *wo_predictor_get_outlook(WoPredictor *self);
gboolean wo_predictor_is_busy(WoPredictor *self);
gboolean wo_predictor_is_outdated(WoPredictor *self);

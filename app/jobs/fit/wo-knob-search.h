/* Finds the largest value of a job's knob that fits a card, by predicting it from short runs. */
#pragma once

#include "jobs/fit/wo-probe.h"

#define WO_KNOB_PLACEHOLDER "{}"

typedef struct {
  char **command;
  gint64 card;     /* the size of a whole card, or 0 for the one at hand */
  gint64 first[2]; /* the values to start with, ascending; or zeros */
  gint64 multiple; /* only its multiples are tried */
  gint64 most;     /* no more than WO_MAX_KNOB */
  WoShortRunOptions run;
  /* Both count runs from 1. */
  void (*on_start)(guint number, gint64 value);
  void (*on_end)(guint number, const WoProbe *probe);
} WoKnobRequest;

typedef enum {
  WO_KNOB_FOUND,
  WO_KNOB_NOTHING_FITS,
  WO_KNOB_NO_EFFECT,
  WO_KNOB_JOB_FAILED,
  WO_KNOB_NO_GPU,
} WoKnobOutcome;

typedef struct {
  const WoKnobRequest *request;
  GPtrArray *probes; /* in the order in which they ran */
  gint64 multiple;   /* the request's, or a larger one that the job turned out to need */
  WoKnobOutcome outcome;
  const WoProbe *witness; /* the run that the outcome rests on */

  /* If it was found. */
  gint64 largest;
  WoUsage usage;
  gboolean is_confirmed;
  gboolean is_rough; /* a larger value may fit, or this one is only on a line through two peaks */
} WoKnobSearch;

/* The request must outlive the result. Fails only as wo_short_run() does. */
WoKnobSearch *wo_knob_search_run(const WoKnobRequest *request, GError **error);
void wo_knob_search_free(WoKnobSearch *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoKnobSearch, wo_knob_search_free)

/* The command with that value for each placeholder. */
GStrv wo_knob_fill_in(char **command, gint64 value);

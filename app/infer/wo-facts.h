/* What is known of a device's allocations, whether the file states it or it is inferred. It never
 * changes once made, so any thread may read it. The device's snapshot must outlive it. */
#pragma once

#include "infer/wo-steps.h"
#include "infer/wo-texts.h"

typedef struct {
  const WoSites *sites;
  WoSteps steps;
  WoTexts texts;
  guint8 *roles;               /* a WoRole per allocation */
  guint8 *phases;              /* and a WoPhase */
  gboolean roles_are_inferred; /* some are, so they must be labelled as such */
} WoFacts;

/* `rules` may be NULL. Takes time in proportion to the trace. */
void wo_facts_init(WoFacts *self, const WoDevice *device, const WoFrameRules *rules);
/* The same in two parts. The sites and steps are ready after the first, and another thread may read
 * them during the second. */
void wo_facts_begin(WoFacts *self, const WoDevice *device, const WoFrameRules *rules);
void wo_facts_complete(WoFacts *self);
void wo_facts_clear(WoFacts *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoFacts, wo_facts_clear)

static inline gboolean wo_facts_is_saved_for_backward(const WoFacts *self, guint32 allocation)
{
  return self->phases[allocation] == WO_PHASE_FORWARD &&
         self->roles[allocation] == WO_ROLE_ACTIVATION;
}

/* An allocation, a segment or the request of an event, as far as its facts go. */
typedef struct {
  const WoFacts *facts;
  WoStackId stack;
  WoContextId context;
  WoSiteId site;      /* WO_NONE for an event that is no OOM */
  guint32 allocation; /* or WO_NONE */
  WoRole role;
  WoPhase phase;
} WoSubject;

WoSubject wo_facts_of_allocation(const WoFacts *self, guint32 allocation);
/* Those of the allocation that it was reserved for, but its own stack, stream and pool. */
WoSubject wo_facts_of_segment(const WoFacts *self, guint32 segment);
/* An allocation's event has that allocation's. */
WoSubject wo_facts_of_event(const WoFacts *self, guint32 number);

static inline const WoContext *wo_subject_get_context(const WoSubject *self)
{
  return wo_symbols_context(self->facts->sites->device->symbols, self->context);
}

/* Of a text attribute, or the stable name of a role or a phase. NULL where it is not known. */
const char *wo_subject_get_text(const WoSubject *self, WoAttributeId attribute);
/* Whether it is known, but neither the file states it nor does it follow from what it states. */
gboolean wo_subject_is_inferred(const WoSubject *self, WoAttributeId attribute);
/* The same for the device as a whole. */
gboolean wo_facts_are_inferred(const WoFacts *self, WoAttributeId attribute);

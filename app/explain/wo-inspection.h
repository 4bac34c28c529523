/* All that is known about one allocation, segment or event, as text ready to show or copy. The text
 * is printable, but it is not markup. */
#pragma once

#include "infer/wo-facts.h"

typedef struct {
  const char *label;
  char *value;
} WoFact;

typedef struct {
  char *function;
  char *place;      /* "path:line", or empty */
  const char *file; /* as recorded, for opening it */
  gint64 line;
  char *source; /* the line's text, where the recording has it; else NULL */
  WoFrameKind kind;
  gboolean is_site; /* the library's line that the site names */
  guint repeats;    /* how many times in a row the frame occurs */
  char *fx;         /* the FX node and its original trace, or NULL */
} WoFrameLine;

typedef struct {
  const char *title;
  WO_VECTOR(WoFrameLine) lines; /* innermost first */
  char *note;                   /* in place of lines: why there are none, or preformatted text */
  gboolean is_preformatted;
} WoInspectedStack;

typedef struct {
  char *title;
  char *subtitle;
  WoCodeLine library_line; /* of its site */
  WO_VECTOR(WoFact) facts;
  WO_VECTOR(WoInspectedStack) stacks;
} WoInspection;

/* These borrow text from the snapshot. */
WoInspection *wo_inspect_allocation(const WoFacts *facts, guint32 allocation);
WoInspection *wo_inspect_segment(const WoFacts *facts, guint32 segment);
/* The event that led to the moment, and the totals after it. */
WoInspection *wo_inspect_moment(const WoFacts *facts, WoMoment moment);
void wo_inspection_free(WoInspection *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoInspection, wo_inspection_free)

/* Takes the value. */
void wo_inspection_add_fact(WoInspection *self, const char *label, char *value);
char *wo_inspection_to_text(const WoInspection *self);

/* Whether the line is shown before anything is unfolded: the user's frames, or where there are none
 * the most telling kind that the stack has. */
gboolean wo_inspected_stack_is_prominent(const WoInspectedStack *self, gsize line);

/* The language of search: terms such as `size>10MiB`, `-role:parameters` or plain words, of which a
 * block must meet all. docs/reference/window.md describes it. */
#pragma once

#include "model/wo-attributes.h"

typedef enum {
  WO_TERM_WORDS,
  WO_TERM_ATTRIBUTE,
  WO_TERM_SIZE,
  WO_TERM_STEP,
} WoTermKind;

typedef enum {
  WO_TERM_IS_FINE,
  WO_TERM_LACKS_VALUE,
  WO_TERM_LACKS_QUOTE,
  WO_TERM_BAD_NUMBER,
  WO_TERM_BAD_COMPARISON, /* of an attribute, which has no order */
  WO_TERM_BACKWARD_RANGE,
  /* Only a search can tell these. */
  WO_TERM_UNKNOWN_KEY,
  WO_TERM_UNKNOWN_VALUE, /* it is no role, or no phase */
  WO_TERM_UNKNOWN_STEP,
  WO_TERM_NOT_IN_FILE, /* no block has a value of that attribute */
} WoTermProblem;

typedef struct {
  WoTermKind kind;
  WoTermProblem problem;
  char *text; /* as typed */
  char *key;  /* or NULL. Words have one if they look like a term, as "rol:inputs" does */
  gboolean is_negated;
  gboolean is_exact;
  GPtrArray *values; /* case-folded, and any will do. Words are one value */
  gint64 low;        /* of a size or a step; both are included */
  gint64 high;
} WoTerm;

/* Takes any UTF-8, and returns an array of WoTerm that frees them. */
GPtrArray *wo_filter_parse(const char *text);
void wo_term_free(WoTerm *self);

/* Whether a key of that name tests the attribute. What a file states of roles and phases has gone
 * into those attributes. */
static inline gboolean wo_filter_has_attribute(WoAttributeId attribute)
{
  return attribute != WO_BY_STATED_ROLE && attribute != WO_BY_STATED_PHASE;
}

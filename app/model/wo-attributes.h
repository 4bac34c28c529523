/* The one table of what is known of an allocation. Grouping, colouring, search, the inspector,
 * export and redaction all follow it. A new text attribute is a field of WoContext and a row here.
 */
#pragma once

#include "model/wo-symbols.h"

typedef enum {
  WO_VALUES_ARE_SITES,
  WO_VALUES_ARE_ROLES,
  WO_VALUES_ARE_PHASES,
  WO_VALUES_ARE_ALLOCATIONS, /* each is a group of its own */
  WO_VALUES_ARE_CALLS,       /* a path of frames, so one level for each */
  WO_VALUES_ARE_STREAMS,
  WO_VALUES_ARE_POOLS,
  WO_VALUES_ARE_DERIVED, /* text that is made from other attributes, and has no field */
  WO_VALUES_ARE_TEXT,
  WO_VALUES_ARE_LINES, /* text that is a stack as Python prints it */
} WoValueType;

/* What redaction takes out of a text. */
typedef enum {
  WO_TEXT_PROSE,   /* loses every word of a user's name */
  WO_TEXT_CODE,    /* names of files, functions and ranges: keeps words that may be the program's */
  WO_TEXT_KEYWORD, /* settings and the like, whose words are PyTorch's: keeps them all */
  WO_N_TEXT_KINDS,
} WoTextKind;

enum {
  WO_USE_COLOR = 1 << 0,
  WO_USE_SEARCH = 1 << 1,
  WO_USE_PICKLE = 1 << 2, /* under its name */
  WO_USE_GROUP = 1 << 3,  /* `--by` takes it */
  WO_USE_SHOW = 1 << 4,   /* in the inspector and the report */
  WO_USE_FACT = 1 << 5,   /* in a pickle, under its name in the dict of facts */

  WO_USE_KEY = WO_USE_COLOR | WO_USE_GROUP,
  WO_USE_NOTE = WO_USE_SHOW | WO_USE_SEARCH | WO_USE_PICKLE,
  WO_USE_SHOWN_FACT = WO_USE_SHOW | WO_USE_SEARCH | WO_USE_FACT,
};

#define WO_TEXT_FIELD(field, kind) G_STRUCT_OFFSET(WoContext, field), WO_TEXT_##kind

/* X(id, name, label, values, uses, field). Two rows may share a name if they share no use. */
#define WO_ATTRIBUTES(X)                                                                           \
  X(SITE, "line", N_("Source line"), SITES, WO_USE_KEY, 0)                                         \
  X(NAME, "name", N_("Name"), TEXT, WO_USE_SHOWN_FACT | WO_USE_GROUP, WO_TEXT_FIELD(name, CODE))   \
  X(MODULE_PATTERN, "module", N_("Module"), DERIVED, WO_USE_KEY, 0)                                \
  X(ROLE, "role", N_("Role"), ROLES, WO_USE_KEY | WO_USE_SHOW | WO_USE_SEARCH, 0)                  \
  X(PHASE, "phase", N_("Phase"), PHASES, WO_USE_KEY | WO_USE_SHOW | WO_USE_SEARCH, 0)              \
  X(SHAPE, "shape", N_("Shape"), TEXT, WO_USE_SHOWN_FACT | WO_USE_KEY,                             \
    WO_TEXT_FIELD(shape, KEYWORD))                                                                 \
  X(DTYPE, "dtype", N_("Dtype"), TEXT, WO_USE_SHOWN_FACT | WO_USE_KEY,                             \
    WO_TEXT_FIELD(dtype, KEYWORD))                                                                 \
  X(MODULE, "module", N_("Module"), TEXT, WO_USE_SHOWN_FACT, WO_TEXT_FIELD(module, CODE))          \
  X(MODULE_CLASS, "module_class", N_("Module class"), TEXT, WO_USE_SHOWN_FACT | WO_USE_GROUP,      \
    WO_TEXT_FIELD(module_class, CODE))                                                             \
  X(OPERATOR, "operator", N_("Operator"), TEXT, WO_USE_SHOWN_FACT | WO_USE_KEY,                    \
    WO_TEXT_FIELD(operator_name, CODE))                                                            \
  X(AUTOGRAD_NODE, "autograd_node", N_("Autograd node"), TEXT, WO_USE_SHOWN_FACT | WO_USE_GROUP,   \
    WO_TEXT_FIELD(autograd_node, CODE))                                                            \
  X(GRAD_MODE, "grad_mode", N_("Grad mode"), TEXT, WO_USE_SHOW | WO_USE_FACT | WO_USE_GROUP,       \
    WO_TEXT_FIELD(grad_mode, KEYWORD))                                                             \
  X(LABEL, "label", N_("Label"), DERIVED, WO_USE_KEY, 0)                                           \
  X(HOLDER, "holder", N_("Held by"), DERIVED, WO_USE_KEY | WO_USE_SHOW | WO_USE_SEARCH, 0)         \
  X(RANGE, "range", N_("Range"), TEXT, WO_USE_SHOWN_FACT, WO_TEXT_FIELD(range, CODE))              \
  X(STATED_ROLE, "role", N_("Role"), TEXT, WO_USE_FACT, WO_TEXT_FIELD(role, KEYWORD))              \
  X(STATED_PHASE, "phase", N_("Phase"), TEXT, WO_USE_FACT, WO_TEXT_FIELD(phase, KEYWORD))          \
  X(ALLOCATION, "allocation", N_("Allocation"), ALLOCATIONS, WO_USE_COLOR, 0)                      \
  X(CALLS, "calls", N_("Stack"), CALLS, 0, 0)                                                      \
  X(STREAM, "stream", N_("Stream"), STREAMS, WO_USE_KEY | WO_USE_SHOW, 0)                          \
  X(POOL, "pool", N_("Pool"), POOLS, WO_USE_KEY | WO_USE_SHOW, 0)                                  \
  X(THREAD, "thread", N_("Thread"), TEXT, WO_USE_SHOW | WO_USE_GROUP, WO_TEXT_FIELD(thread, CODE)) \
  X(CATEGORY, "category", N_("Category"), TEXT, WO_USE_NOTE | WO_USE_KEY,                          \
    WO_TEXT_FIELD(category, KEYWORD))                                                              \
  X(COMPILE_CONTEXT, "compile_context", N_("Compiled region"), TEXT, WO_USE_NOTE,                  \
    WO_TEXT_FIELD(compile_context, CODE))                                                          \
  X(USER_METADATA, "user_metadata", N_("Metadata"), TEXT, WO_USE_NOTE,                             \
    WO_TEXT_FIELD(user_metadata, PROSE))                                                           \
  X(INTERNAL_METADATA, "internal_metadata", N_("Internal metadata"), TEXT, WO_USE_NOTE,            \
    WO_TEXT_FIELD(internal_metadata, PROSE))                                                       \
  X(FORWARD_FRAMES, "forward_frames", N_("Forward stack"), LINES, WO_USE_NOTE,                     \
    WO_TEXT_FIELD(forward_frames, CODE))

#define WO_ATTRIBUTE_ID(id, ...) WO_BY_##id,

typedef enum {
  WO_ATTRIBUTES(WO_ATTRIBUTE_ID) WO_N_ATTRIBUTES,
} WoAttributeId;

typedef struct {
  const char *name;  /* stable: on the command line and in a pickle */
  const char *label; /* untranslated */
  WoValueType values;
  guint uses;
  glong field; /* of text, in WoContext */
  WoTextKind text_kind;
} WoAttribute;

extern const WoAttribute wo_attributes[WO_N_ATTRIBUTES];

/* Finds the attribute of that name among those with that use. */
gboolean wo_attribute_parse(const char *name, guint use, WoAttributeId *id);

static inline gboolean wo_attribute_is_text(const WoAttribute *self)
{
  return self->values >= WO_VALUES_ARE_DERIVED;
}

static inline gboolean wo_attribute_has_field(const WoAttribute *self)
{
  return self->values >= WO_VALUES_ARE_TEXT;
}

static inline WoStringId wo_context_get_text(const WoContext *context, const WoAttribute *attribute)
{
  return G_STRUCT_MEMBER(const WoStringId, context, attribute->field);
}

static inline void wo_context_set_text(WoContext *context, const WoAttribute *attribute,
                                       WoStringId text)
{
  G_STRUCT_MEMBER(WoStringId, context, attribute->field) = text;
}

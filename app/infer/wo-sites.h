/* The place that each allocation is put down to: ideally the innermost line of the user's code,
 * together with the line of a library that it led to. */
#pragma once

#include "infer/wo-phases.h"
#include "infer/wo-site-clues.h"

typedef guint32 WoSiteId;

typedef enum {
  WO_SITE_LINE,          /* of the user's own code */
  WO_SITE_LIBRARY_LINE,  /* the stack has Python frames, but none of the user's */
  WO_SITE_FORWARD_LINE,  /* the backward pass of this line */
  WO_SITE_AUTOGRAD_NODE, /* `function` is the node: "MulBackward0" */
  WO_SITE_OPERATOR,      /* `function` is the operator in a profiler trace: "aten::linear" */
  WO_SITE_ANNOTATION,    /* `function` is the enclosing `record_function` range */
  WO_SITE_BACKWARD_CALL, /* somewhere in the backward pass that this line started */
  WO_SITE_COMPILED,      /* it has only the frames of torch.compile */
  WO_SITE_NATIVE,        /* it has only C++ frames */
  WO_SITE_NO_PYTHON,     /* it is empty */
  WO_SITE_OLDER,         /* allocated before the trace, with no stack */
  WO_SITE_UNKNOWN,       /* no stack was captured */
} WoSiteKind;

typedef struct {
  WoSiteKind kind;
  const char *file;     /* as recorded, or NULL */
  gint64 line;          /* or 0 */
  const char *function; /* or NULL */
  WoCodeLine library;
  WoSiteId without_library; /* the same line alone */
  char *label;              /* kept here by wo_site_label(), which makes it on first use */
} WoSite;

typedef struct {
  const WoDevice *device;
  WO_VECTOR(WoSite) sites;
  WoSiteId *of_allocation; /* indexed like the device's allocations */
  WoSiteId *of_segment;    /* and like its segments */
  WoSiteId *of_oom;        /* and its OOMs */
  guint8 *frame_kinds;     /* a WoFrameKind per frame */
  guint8 *frame_ranks;     /* and a WoFrameRank */
  guint16 *stack_phases;   /* WoStackPhases per stack */
  WoInterner keys;
  GStringChunk *texts;
} WoSites;

/* `rules` may be NULL. */
WoSites *wo_sites_new(const WoDevice *device, const WoFrameRules *rules);
void wo_sites_free(WoSites *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoSites, wo_sites_free)

/* A stable name for programs: "line", "autograd_node"... */
const char *wo_site_kind_name(WoSiteKind kind);

static inline const WoSite *wo_sites_get(const WoSites *self, WoSiteId id)
{
  return &self->sites.data[id];
}

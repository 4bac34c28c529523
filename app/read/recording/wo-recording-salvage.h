/* Finds what is whole in a copy of a recording that its job was writing. Each chunk of such a copy
 * is from another moment, so the header's root may lead to chunks that had been used again. */
#pragma once

#include "format/wc-format.h"

#include <glib.h>

typedef struct {
  WcRoot root;          /* either link may be 0 */
  WcLink last;          /* the last chunk of events to read */
  guint32 flags;        /* those that the header may lack */
  gboolean is_torn;     /* the header's own root leads to a chunk that is not whole */
  gboolean lacks_start; /* no history is whole, so the events start from an unknown state */
} WoSalvage;

/* Sets errno if it fails. */
gboolean wo_salvage_find(int fd, const WcHeader *header, WoSalvage *salvage);

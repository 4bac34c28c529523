/* What a running job is asked to record. */
#pragma once

#include <glib.h>

typedef struct {
  const char *folder; /* absolute */
  guint64 max_size;
  gboolean cpu; /* record CPU tensors even beside a GPU's */
  gboolean operators;
  gboolean without_source;
  gboolean without_holders;
  double timeout_seconds;
} WoAttachOptions;

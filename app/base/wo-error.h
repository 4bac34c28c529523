#pragma once

#include <glib.h>

#define WO_ERROR (wo_error_quark())

typedef enum {
  WO_ERROR_MALFORMED,    /* the bytes break the rules of their format */
  WO_ERROR_TRUNCATED,    /* the file ends too early */
  WO_ERROR_NOT_SNAPSHOT, /* a sound file of another kind */
  WO_ERROR_LIMIT,        /* past a documented limit */
  WO_ERROR_NO_MEMORY,    /* the system has too little left */
  WO_ERROR_NOT_FOUND,    /* the snapshot lacks the device or event that was asked for */
  WO_ERROR_OUTPUT,       /* a picture or report could not be made */
} WoError;

GQuark wo_error_quark(void);

/* Sets an error whose message ends with the byte offset. Returns FALSE, for the caller to return.
 */
gboolean wo_fail_at(GError **error, WoError code, guint64 offset, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

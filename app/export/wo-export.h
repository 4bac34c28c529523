/* Writes an image, a report or a snapshot to a file. The window and the command line both do. */
#pragma once

#include "export/image/wo-image.h"
#include "export/wo-excerpt.h"
#include "export/wo-output.h"

typedef enum {
  WO_FORMAT_BY_EXTENSION,
  WO_FORMAT_PNG,
  WO_FORMAT_SVG,
  WO_FORMAT_HTML,   /* every device; the image says where the page opens */
  WO_FORMAT_PICKLE, /* of the image, only the scene's snapshot counts */
  WO_N_FORMATS,
} WoFormat;

/* All zeros is a fine default. */
typedef struct {
  WoFormat format;
  gboolean redact;
  WoCut cut; /* for a pickle */
  /* For a report or an uncut pickle of a followed job: the recording to read every event from. */
  const char *recording;
  WoOutputOptions output;
} WoExportOptions;

/* Both ignore case, and fail for what they do not know. A name is an extension without its dot. */
gboolean wo_format_parse(const char *name, WoFormat *format);
gboolean wo_format_from_path(const char *path, WoFormat *format);

/* Blocks, and may be called on any thread. After a failure or G_IO_ERROR_CANCELLED, whatever was at
 * the path is untouched. An error's message gives the cause; the caller names the file. */
gboolean wo_export(const WoImage *image, const char *path, const WoExportOptions *options,
                   GError **error);

/* Reads a source file on this machine. Its path comes from an untrusted file, so nothing else may
 * be read that way: no device or pipe, nothing large, and no file of another kind. */
#pragma once

#include <glib.h>

#define WO_MAX_LOCAL_FILE_MIB 4

typedef struct {
  GStrv lines; /* valid UTF-8, without their ends */
  guint32 n_lines;
  gsize size;
  gint64 modified_us;
  gboolean is_python;
} WoLocalFile;

/* NULL unless it is a regular file of Python, C, C++ or CUDA, wherever its links lead. */
WoLocalFile *wo_local_file_read(const char *path);
void wo_local_file_free(WoLocalFile *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoLocalFile, wo_local_file_free)

/* What a snapshot can be wrapped in. Each wrapper is a source that streams from another source,
 * which it borrows. */
#pragma once

#include "read/wo-form.h"
#include "read/wo-source.h"

/* wo-unwrap-convert.c */
void wo_unwrap_gzip(WoSource *inner, WoSource *outer);
gboolean wo_unwrap_utf16(WoSource *inner, WoSource *outer, GError **error);

/* wo-unwrap-page.c: the pickle in one of PyTorch's plots. */
gboolean wo_unwrap_page(WoSource *inner, WoSource *outer, GError **error);

/* wo-unwrap-archive.c: zip and tar. A zstd, xz or bzip2 stream is an archive of one file. */
typedef struct WoArchive WoArchive;

WoArchive *wo_archive_open(WoSource *outer, WoForm form, GError **error);
void wo_archive_free(WoArchive *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoArchive, wo_archive_free)

/* Starts `inner` on the next file that has contents, and gives its name until the next call. After
 * the last file the name is NULL and `inner` is untouched. */
gboolean wo_archive_next(WoArchive *self, WoSource *inner, const char **name, GError **error);
/* Whether the input ended in the middle of the archive. */
gboolean wo_archive_is_cut(const WoArchive *self);

/* The wrappers that libarchive can undo. In a file that is cut off, the last unfinished block is
 * lost: up to 900 kB for bzip2. */
#include "base/wo-error.h"
#include "read/unwrap/wo-unwrap.h"

#include <archive.h>
#include <archive_entry.h>
#include <glib/gi18n.h>
#include <string.h>

static const char *const form_names[] = {
    [WO_FORM_ZSTD] = "zstd", [WO_FORM_XZ] = "xz",   [WO_FORM_BZIP2] = "bzip2",
    [WO_FORM_ZIP] = "zip",   [WO_FORM_TAR] = "tar",
};

typedef struct {
  la_int64_t position;
  const guint8 *block; /* what is left of it */
  gsize block_size;
  la_int64_t block_at;
  gboolean has_ended;
} Entry;

struct WoArchive {
  WoSource *outer;
  WoForm form;
  struct archive *archive;
  Entry entry;
  GError *input_error;
  gboolean input_has_ended;
  gboolean is_cut;
};

static la_ssize_t provide_input(struct archive *archive, void *data, const void **buffer)
{
  WoArchive *self = data;
  if (self->input_error != NULL || !wo_source_fill(self->outer, 1, &self->input_error))
    return ARCHIVE_FATAL;
  gsize size = wo_source_available(self->outer);
  *buffer = self->outer->at;
  self->outer->at += size;
  self->input_has_ended = size == 0;
  return (la_ssize_t)size;
}

static gboolean fail(WoArchive *self, GError **error)
{
  if (self->input_error != NULL) {
    g_propagate_error(error, g_error_copy(self->input_error));
    return FALSE;
  }
  if (self->input_has_ended)
    return wo_source_fail_truncated(self->outer, error);

  const char *text = archive_error_string(self->archive);
  g_autofree char *cause = g_utf8_make_valid(text != NULL ? text : "?", -1);
  return wo_fail_at(error, WO_ERROR_MALFORMED,
                    (guint64)MAX(archive_filter_bytes(self->archive, -1), 0),
                    _("damaged %s data: %s"), form_names[self->form], g_strchomp(cause));
}

/* libarchive has no code for input that ends too early, but it fails right after meeting the end.
 */
static gboolean fail_unless_cut(WoArchive *self, GError **error)
{
  self->is_cut = self->input_error == NULL && self->input_has_ended;
  return self->is_cut || fail(self, error);
}

/* Anything less than OK means that libarchive would start another program to do the work. */
static gboolean enable_form(WoArchive *self)
{
  if (self->form == WO_FORM_ZIP)
    return archive_read_support_format_zip_streamable(self->archive) == ARCHIVE_OK;
  if (self->form == WO_FORM_TAR)
    return archive_read_support_format_tar(self->archive) == ARCHIVE_OK;

  archive_read_support_format_raw(self->archive);
  if (self->form == WO_FORM_ZSTD)
    return archive_read_support_filter_zstd(self->archive) == ARCHIVE_OK;
  if (self->form == WO_FORM_XZ)
    return archive_read_support_filter_xz(self->archive) == ARCHIVE_OK;
  return archive_read_support_filter_bzip2(self->archive) == ARCHIVE_OK;
}

static WoArchive *fail_unsupported(WoForm form, GError **error)
{
  g_set_error(error, WO_ERROR, WO_ERROR_MALFORMED,
              _("this system has no libarchive that reads %s; unpack the file first"),
              form_names[form]);
  return NULL;
}

WoArchive *wo_archive_open(WoSource *outer, WoForm form, GError **error)
{
  g_autoptr(WoArchive) self = g_new(WoArchive, 1);
  *self = (WoArchive){outer, form, archive_read_new()};
  if (!enable_form(self))
    return fail_unsupported(form, error);
  if (archive_read_open(self->archive, self, NULL, provide_input, NULL) != ARCHIVE_OK) {
    fail(self, error);
    return NULL;
  }
  return g_steal_pointer(&self);
}

void wo_archive_free(WoArchive *self)
{
  archive_read_free(self->archive);
  g_clear_error(&self->input_error);
  g_free(self);
}

/* By blocks, since archive_read_data() drops what it has already copied when it meets a cut. */
static gboolean fetch_block(WoArchive *self, GError **error)
{
  Entry *entry = &self->entry;
  const void *bytes = NULL;
  int status = archive_read_data_block(self->archive, &bytes, &entry->block_size, &entry->block_at);
  entry->block = bytes;
  entry->has_ended = status != ARCHIVE_OK;
  return status == ARCHIVE_OK || status == ARCHIVE_EOF || fail_unless_cut(self, error);
}

static gssize read_entry(gpointer reader, guint8 *buffer, gsize size, GError **error)
{
  WoArchive *self = reader;
  Entry *entry = &self->entry;
  while (!entry->has_ended && entry->block_size == 0) {
    if (!fetch_block(self, error))
      return -1;
  }
  if (entry->has_ended)
    return 0;

  if (entry->position < entry->block_at) {
    /* A hole in a sparse file. */
    size = MIN(size, (gsize)(entry->block_at - entry->position));
    memset(buffer, 0, size);
  } else {
    size = MIN(size, entry->block_size);
    memcpy(buffer, entry->block, size);
    entry->block += size;
    entry->block_size -= size;
  }
  entry->position += (la_int64_t)size;
  return wo_budget_count_unpacked(self->outer->budget, size, error) ? (gssize)size : -1;
}

gboolean wo_archive_next(WoArchive *self, WoSource *inner, const char **name, GError **error)
{
  *name = NULL;
  while (!self->is_cut) {
    struct archive_entry *entry;
    int status = archive_read_next_header(self->archive, &entry);
    if (status == ARCHIVE_EOF)
      break;
    /* A warning is about a name that the locale cannot spell. */
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
      return fail_unless_cut(self, error);
    if (archive_entry_filetype(entry) == AE_IFREG) {
      *name = archive_entry_pathname(entry) != NULL ? archive_entry_pathname(entry) : "";
      self->entry = (Entry){0};
      wo_source_init(inner, read_entry, self, NULL, self->outer->budget);
      break;
    }
  }
  return TRUE;
}

gboolean wo_archive_is_cut(const WoArchive *self)
{
  return self->is_cut;
}

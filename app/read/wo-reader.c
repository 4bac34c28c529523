#include "read/wo-reader.h"

#include "base/wo-error.h"
#include "read/json/wo-json-file.h"
#include "read/pickle/wo-pickle.h"
#include "read/recording/wo-recording-load.h"
#include "read/recording/wo-recording.h"
#include "read/recording/wo-spool.h"
#include "read/snapshot/wo-import.h"
#include "read/unwrap/wo-unwrap.h"

#include <glib/gi18n.h>
#include <unistd.h>

/* As in a gzipped tar of a zipped page. */
#define MAX_WRAPPERS 6
/* So that a data set among a job's files is not read to its end. */
#define MAX_ARCHIVE_FILES 64
#define N_OLD_TORCH_SAVE_HEADERS 3

typedef struct {
  WoSource *source;
  int fd; /* see wo_read_any_form() */
  const WoLoadOptions *options;
  guint n_wrappers;
} Input;

static WoSnapshot *read_input(const Input *input, GError **error);

static WoSnapshot *read_pickle(const Input *input, guint n_to_pass_over, GError **error)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  g_auto(WoParsed) parsed = {0};
  wo_parsed_init(&parsed, &snapshot->symbols, input->source->budget);
  g_autoptr(GError) cause = NULL;
  for (guint i = 0; i <= n_to_pass_over && cause == NULL; i++)
    wo_pickle_parse(input->source, &parsed, !input->options->general_path_only, &cause);
  if (cause == NULL)
    return wo_import_snapshot(&parsed, snapshot, error) ? g_steal_pointer(&snapshot) : NULL;

  if (parsed.is_cut && wo_import_snapshot(&parsed, snapshot, NULL) && snapshot->devices.len > 0)
    return g_steal_pointer(&snapshot);
  g_propagate_error(error, g_steal_pointer(&cause));
  return NULL;
}

static WoSnapshot *read_json(const Input *input, GError **error)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  return wo_json_file_read(input->source, snapshot, error) ? g_steal_pointer(&snapshot) : NULL;
}

static WoSnapshot *read_recording(const Input *input, GError **error)
{
  if (input->fd >= 0)
    return wo_recording_load(input->fd, input->options, error);

  int fd = wo_spool(input->source, error);
  if (fd < 0)
    return NULL;
  /* The progress has reached its end by now, and must not start again. */
  WoSnapshot *snapshot =
      wo_recording_load(fd, &(WoLoadOptions){input->options->cancellable}, error);
  close(fd);
  return snapshot;
}

static WoSnapshot *read_wrapped(const Input *outer, WoSource *inner, GError **error)
{
  if (outer->n_wrappers == MAX_WRAPPERS) {
    g_set_error(error, WO_ERROR, WO_ERROR_LIMIT, _("the file is packed more than %d times over"),
                MAX_WRAPPERS);
    return NULL;
  }
  if (!wo_source_fill(inner, 1, error))
    return NULL;
  if (wo_source_available(inner) == 0 && outer->source->has_ended) {
    wo_source_fail_truncated(outer->source, error);
    return NULL;
  }

  Input input = {inner, -1, outer->options, outer->n_wrappers + 1};
  g_autoptr(WoSnapshot) snapshot = read_input(&input, error);
  return snapshot != NULL && wo_source_drain(inner, error) ? g_steal_pointer(&snapshot) : NULL;
}

static WoSnapshot *read_converted(const Input *input, WoForm form, GError **error)
{
  g_auto(WoSource) inner = {0};
  gboolean is_open = TRUE;
  if (form == WO_FORM_GZIP)
    wo_unwrap_gzip(&inner, input->source);
  else if (form == WO_FORM_UTF16)
    is_open = wo_unwrap_utf16(&inner, input->source, error);
  else
    is_open = wo_unwrap_page(&inner, input->source, error);
  return is_open ? read_wrapped(input, &inner, error) : NULL;
}

static WoSnapshot *read_compressed(const Input *input, WoForm form, GError **error)
{
  g_autoptr(WoArchive) archive = wo_archive_open(input->source, form, error);
  g_auto(WoSource) inner = {0};
  const char *name;
  if (archive == NULL || !wo_archive_next(archive, &inner, &name, error))
    return NULL;
  if (name == NULL) {
    wo_source_fail_truncated(input->source, error);
    return NULL;
  }
  return read_wrapped(input, &inner, error);
}

/* Succeeds without a snapshot for a file of another kind. */
static gboolean try_archived_file(const Input *input, WoSource *inner, WoSnapshot **snapshot,
                                  GError **error)
{
  if (!wo_source_fill(inner, 1, error))
    return FALSE;
  if (wo_source_available(inner) == 0)
    return TRUE;

  g_autoptr(GError) cause = NULL;
  *snapshot = read_wrapped(input, inner, &cause);
  if (*snapshot != NULL)
    return TRUE;
  /* Skipping it would unpack it too, but outside the budget. */
  if (g_error_matches(cause, WO_ERROR, WO_ERROR_NOT_SNAPSHOT))
    return wo_source_drain(inner, error);
  g_propagate_error(error, g_steal_pointer(&cause));
  return FALSE;
}

static WoSnapshot *read_archive(const Input *input, WoForm form, GError **error)
{
  g_autoptr(WoArchive) archive = wo_archive_open(input->source, form, error);
  if (archive == NULL)
    return NULL;

  g_autoptr(WoSnapshot) found = NULL;
  for (guint i = 0; i < MAX_ARCHIVE_FILES; i++) {
    g_auto(WoSource) inner = {0};
    g_autoptr(WoSnapshot) snapshot = NULL;
    const char *name;
    if (!wo_archive_next(archive, &inner, &name, error))
      return NULL;
    if (name == NULL)
      break;
    /* torch.save() writes the object first. Only its tensors follow. */
    if (i == 0 && form == WO_FORM_ZIP && g_str_has_suffix(name, "/data.pkl"))
      return read_wrapped(input, &inner, error);
    if (!try_archived_file(input, &inner, &snapshot, error))
      return NULL;
    if (snapshot != NULL && found != NULL) {
      g_set_error(error, WO_ERROR, WO_ERROR_LIMIT,
                  _("the archive holds several snapshots; unpack it and open the folder"));
      return NULL;
    }
    if (snapshot != NULL)
      found = g_steal_pointer(&snapshot);
  }
  if (found == NULL && wo_archive_is_cut(archive))
    wo_source_fail_truncated(input->source, error);
  else if (found == NULL)
    wo_form_refuse(form, error);
  return g_steal_pointer(&found);
}

static WoSnapshot *read_input(const Input *input, GError **error)
{
  WoSource *source = input->source;
  if (!wo_source_fill(source, WO_FORM_HEAD_SIZE, error))
    return NULL;

  WoForm form = wo_form_detect(source->at, wo_source_available(source));
  switch (form) {
  case WO_FORM_PICKLE:
    return read_pickle(input, 0, error);
  case WO_FORM_OLD_TORCH_SAVE:
    return read_pickle(input, N_OLD_TORCH_SAVE_HEADERS, error);
  case WO_FORM_JSON:
    return read_json(input, error);
  case WO_FORM_RECORDING:
    return read_recording(input, error);
  case WO_FORM_HTML:
  case WO_FORM_UTF16:
  case WO_FORM_GZIP:
    return read_converted(input, form, error);
  case WO_FORM_ZSTD:
  case WO_FORM_XZ:
  case WO_FORM_BZIP2:
    return read_compressed(input, form, error);
  case WO_FORM_ZIP:
  case WO_FORM_TAR:
    return read_archive(input, form, error);
  default:
    wo_form_refuse(form, error);
    return NULL;
  }
}

WoSnapshot *wo_read_any_form(WoSource *source, int fd, const WoLoadOptions *options, GError **error)
{
  return read_input(&(Input){source, fd, options}, error);
}

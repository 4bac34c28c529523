/* What a file is, by its first bytes and never by its name. */
#pragma once

#include <glib.h>

/* Enough to tell every form. */
#define WO_FORM_HEAD_SIZE 512

typedef enum {
  /* These can hold a snapshot. */
  WO_FORM_PICKLE,
  WO_FORM_OLD_TORCH_SAVE, /* from before it wrote zips: three small pickles come first */
  WO_FORM_RECORDING,
  WO_FORM_JSON,
  WO_FORM_HTML,
  WO_FORM_UTF16,
  WO_FORM_GZIP,
  WO_FORM_ZSTD,
  WO_FORM_XZ,
  WO_FORM_BZIP2,
  WO_FORM_ZIP,
  WO_FORM_TAR,

  /* These cannot. */
  WO_FORM_EMPTY,
  WO_FORM_ZEROS,
  WO_FORM_LFS_POINTER,
  WO_FORM_CHECKPOINT,
  WO_FORM_TEXT_PICKLE,
  WO_FORM_TIMELINE_TOTALS,
  WO_FORM_TIMELINE_PICTURE,
  WO_FORM_OLD_PLOT,
  WO_FORM_PRINTED_DICT,
  WO_FORM_UNKNOWN,
} WoForm;

WoForm wo_form_detect(const guint8 *head, gsize length);

static inline gboolean wo_form_can_hold_snapshot(WoForm form)
{
  return form < WO_FORM_EMPTY;
}

/* Sets the error for a file of that form that holds no snapshot. Returns FALSE. */
gboolean wo_form_refuse(WoForm form, GError **error);

#include "read/wo-form.h"

#include "base/wo-error.h"
#include "read/recording/wo-recording.h"

#include <glib/gi18n.h>
#include <string.h>

#define UTF8_BOM "\xef\xbb\xbf"

typedef struct {
  WoForm form;
  gsize offset;
  const char *bytes;
  gsize size;
} Magic;

#define MAGIC(form, offset, bytes)                                                                 \
  {                                                                                                \
    form, offset, bytes, sizeof(bytes) - 1                                                         \
  }

/* The first match counts. */
static const Magic magics[] = {
    MAGIC(WO_FORM_CHECKPOINT, 4, "\0\0\0\0{\""), /* safetensors: a length, then JSON */
    MAGIC(WO_FORM_OLD_TORCH_SAVE, 0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"),
    MAGIC(WO_FORM_PICKLE, 0, "\x80"),
    MAGIC(WO_FORM_GZIP, 0, "\x1f\x8b"),
    MAGIC(WO_FORM_ZSTD, 0, "\x28\xb5\x2f\xfd"),
    MAGIC(WO_FORM_ZSTD, 0, "\x50\x2a\x4d\x18"), /* pzstd starts with a skippable frame */
    MAGIC(WO_FORM_XZ, 0, "\xfd\x37zXZ\0"),
    MAGIC(WO_FORM_ZIP, 0, "PK\3\4"),
    MAGIC(WO_FORM_ZIP, 0, "PK\5\6"),
    MAGIC(WO_FORM_TAR, 257, "ustar\00000"),
    MAGIC(WO_FORM_TAR, 257, "ustar  \0"),
    MAGIC(WO_FORM_BZIP2, 0, "BZh"),
    MAGIC(WO_FORM_UTF16, 0, "\xff\xfe"),
    MAGIC(WO_FORM_UTF16, 0, "\xfe\xff"),
    MAGIC(WO_FORM_ZEROS, 0, "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
    MAGIC(WO_FORM_LFS_POINTER, 0, "version https://git-lfs"),
    MAGIC(WO_FORM_CHECKPOINT, 0, "GGUF"),
    MAGIC(WO_FORM_TEXT_PICKLE, 0, "(dp0\n"),
    MAGIC(WO_FORM_TEXT_PICKLE, 0, "(lp0\n"),
    MAGIC(WO_FORM_TEXT_PICKLE, 0, "}q\0"),
    MAGIC(WO_FORM_TEXT_PICKLE, 0, "]q\0"),
    MAGIC(WO_FORM_PRINTED_DICT, 0, "{'"),
    MAGIC(WO_FORM_PRINTED_DICT, 0, "[{'"),
};

static gboolean matches(const Magic *magic, const guint8 *head, gsize length)
{
  return length >= magic->offset + magic->size &&
         memcmp(head + magic->offset, magic->bytes, magic->size) == 0;
}

static WoForm detect_text(const guint8 *head, gsize length)
{
  static const Magic bom = MAGIC(WO_FORM_UNKNOWN, 0, UTF8_BOM);
  gsize at = matches(&bom, head, length) ? bom.size : 0;
  while (at < length && g_ascii_isspace(head[at]))
    at++;
  if (at == length)
    return length < WO_FORM_HEAD_SIZE ? WO_FORM_EMPTY : WO_FORM_JSON;
  if (head[at] == '{' || head[at] == '[')
    return WO_FORM_JSON;
  return head[at] == '<' ? WO_FORM_HTML : WO_FORM_UNKNOWN;
}

WoForm wo_form_detect(const guint8 *head, gsize length)
{
  length = MIN(length, WO_FORM_HEAD_SIZE);
  if (wo_recording_sniff(head, length))
    return WO_FORM_RECORDING;
  for (gsize i = 0; i < G_N_ELEMENTS(magics); i++) {
    if (matches(&magics[i], head, length))
      return magics[i].form;
  }
  return detect_text(head, length);
}

static const char *describe_near_miss(WoForm form)
{
  switch (form) {
  case WO_FORM_JSON:
    return _("JSON, but neither a PyTorch memory snapshot nor a profiler trace: it has no "
             "“segments”, “device_traces” or “traceEvents”");
  case WO_FORM_HTML:
    return _("a web page with no snapshot in it; only PyTorch's trace_plot and segment_plot pages "
             "embed one. If this was a download, fetch the raw file instead");
  case WO_FORM_ZIP:
  case WO_FORM_TAR:
    return _("an archive with no memory snapshot among its first files");
  case WO_FORM_ZEROS:
    return _("not a PyTorch memory snapshot: it starts with zero bytes, as a file does whose "
             "contents never reached the disk");
  case WO_FORM_LFS_POINTER:
    return _("a Git LFS pointer, not the file itself; fetch that with “git lfs pull”");
  case WO_FORM_CHECKPOINT:
    return _("a model checkpoint, not a memory snapshot; write one with "
             "torch.cuda.memory._dump_snapshot()");
  case WO_FORM_TEXT_PICKLE:
    return _("a pickle of protocol 0 or 1; write it again with protocol 2 or later");
  case WO_FORM_PRINTED_DICT:
    return _("printed Python data, which is neither a pickle nor JSON; write the snapshot with "
             "pickle.dump() or json.dump()");
  case WO_FORM_TIMELINE_TOTALS:
    return _("a memory timeline from export_memory_timeline(), which has only totals by category; "
             "give that function a name that ends in .raw.json.gz, or for stacks too call "
             "export_chrome_trace()");
  case WO_FORM_TIMELINE_PICTURE:
    return _("a page from export_memory_timeline(), which holds only a picture; give that function "
             "a name that ends in .raw.json.gz, or for stacks too call export_chrome_trace()");
  case WO_FORM_OLD_PLOT:
    return _("a plot page from a PyTorch before 2.1, which holds the plot's data and not the "
             "snapshot; open the pickle that it was made from, or write one with "
             "pickle.dump(torch.cuda.memory._snapshot(), file)");
  default:
    return NULL;
  }
}

gboolean wo_form_refuse(WoForm form, GError **error)
{
  const char *cause = describe_near_miss(form);
  if (cause != NULL) {
    g_set_error_literal(error, WO_ERROR, WO_ERROR_NOT_SNAPSHOT, cause);
    return FALSE;
  }
  if (form == WO_FORM_EMPTY)
    return wo_fail_at(error, WO_ERROR_TRUNCATED, 0, _("the file is empty"));
  if (form == WO_FORM_PICKLE)
    return wo_fail_at(error, WO_ERROR_NOT_SNAPSHOT, 0,
                      _("a pickle, but not a PyTorch memory snapshot: it has no “segments” or "
                        "“device_traces”"));
  return wo_fail_at(
      error, WO_ERROR_NOT_SNAPSHOT, 0,
      _("not a PyTorch memory snapshot: it starts like no pickle, recording, JSON, web "
        "page or compressed file"));
}

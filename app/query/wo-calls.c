#include "query/wo-calls.h"

static gboolean frame_is_at(const WoSites *sites, WoFrameId id, const char *file, gint64 line)
{
  const WoSymbols *symbols = sites->device->symbols;
  const WoFrame *frame = wo_symbols_frame(symbols, id);
  return file != NULL && frame->line == line &&
         g_str_equal(wo_symbols_text(symbols, frame->filename), file);
}

/* Between two frames of the user's, libraries only pass the call on, so none of theirs is kept. */
static void list_folded(const WoSites *sites, const WoSite *site, WoStack stack,
                        WoIndexVector *frames)
{
  WoFrameId called = WO_NONE;
  WoFrameId named = WO_NONE;
  for (guint32 i = stack.depth; i-- > 0;) {
    WoFrameId frame = stack.frames[i];
    if (sites->frame_kinds[frame] == WO_FRAME_USER) {
      wo_vector_push(frames, frame);
      called = named = WO_NONE;
    } else if (sites->frame_kinds[frame] < WO_FRAME_NATIVE && called == WO_NONE) {
      called = frame;
    } else if (frame_is_at(sites, frame, site->library.file, site->library.line) ||
               frame_is_at(sites, frame, site->file, site->line)) {
      named = frame;
    }
  }
  if (called != WO_NONE)
    wo_vector_push(frames, called);
  if (named != WO_NONE && named != called)
    wo_vector_push(frames, named);
}

static void list_all(const WoSites *sites, WoStack stack, WoIndexVector *frames)
{
  for (guint32 i = stack.depth; i-- > 0;) {
    if (sites->frame_kinds[stack.frames[i]] != WO_FRAME_PLUMBING)
      wo_vector_push(frames, stack.frames[i]);
  }
}

void wo_calls_list(const WoSites *sites, const WoSite *site, WoStackId stack, gboolean folds,
                   WoIndexVector *frames)
{
  frames->len = 0;
  if (folds && site->kind != WO_SITE_NATIVE)
    list_folded(sites, site, wo_symbols_stack(sites->device->symbols, stack), frames);
  else
    list_all(sites, wo_symbols_stack(sites->device->symbols, stack), frames);
}

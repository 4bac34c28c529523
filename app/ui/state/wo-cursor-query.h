/* Keeps something that depends on the cursor up to date for a widget, on a worker thread. With a
 * million live blocks it takes longer than a frame to work out.
 *
 * One job runs at a time and the next starts from the latest cursor, so that a held key or a fast
 * drag queues up nothing. A hidden widget costs nothing. */
#pragma once

#include "ui/state/wo-session.h"

#include <gtk/gtk.h>

/* What the user has chosen for one view. Each view sets those that it has. */
typedef struct {
  WoAttributeId grouping;
  WoMeasure measure;
  guint column; /* to sort by */
  gboolean descending;
} WoQuestionOptions;

typedef enum {
  WO_MASK_NONE,
  WO_MASK_FILTER,
  WO_MASK_HIGHLIGHT,
} WoMaskKind;

typedef struct {
  WoScene *scene;
  WoMoment moment;
  WoAttributeId color_by;
  gboolean is_first;    /* the widget has had no answer about this scene */
  WoMomentRange period; /* as in WoViewState */
  GBytes *mask;         /* the session's, of the kind that the view asks for; or NULL */
  WoQuestionOptions options;
} WoQuestion;

typedef struct {
  /* May run on any thread. */
  gpointer (*answer)(const WoQuestion *question);
  GDestroyNotify free;
  /* Hands an answer over. It is about the session's scene, but the cursor may have moved on. */
  void (*take)(GtkWidget *widget, gpointer answer);
  WoMaskKind mask;
} WoCursorQueryFuncs;

#define WO_TYPE_CURSOR_QUERY (wo_cursor_query_get_type())
G_DECLARE_FINAL_TYPE(WoCursorQuery, wo_cursor_query, WO, CURSOR_QUERY, GObject)

/* The widget owns the result. `funcs` must be static. */
WoCursorQuery *wo_cursor_query_new(GtkWidget *widget, WoSession *session,
                                   const WoCursorQueryFuncs *funcs);
void wo_cursor_query_set_options(WoCursorQuery *self, WoQuestionOptions options);
/* Whether the widget's last answer is about the cursor as it is now. */
gboolean wo_cursor_query_is_current(WoCursorQuery *self);
/* Makes it so before returning, for a command that must not act on an old answer. */
void wo_cursor_query_catch_up(WoCursorQuery *self);

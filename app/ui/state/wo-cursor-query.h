/* Keeps something that depends on the cursor up to date for a widget, on a worker thread. With a
 * million live blocks it takes longer than a frame to work out.
 *
 * One job runs at a time and the next starts from the latest cursor, so that a held key or a fast
 * drag queues up nothing. A hidden widget costs nothing. */
#pragma once

#include "ui/state/wo-session.h"

#include <gtk/gtk.h>

typedef struct {
  WoScene *scene;
  WoMoment moment;
  WoColorMode color_mode;
  gboolean is_first; /* the widget has had no answer about this scene */
} WoQuestion;

typedef struct {
  /* May run on any thread. */
  gpointer (*answer)(const WoQuestion *question);
  GDestroyNotify free;
  /* Hands an answer over. It is about the session's scene, but the cursor may have moved on. */
  void (*take)(GtkWidget *widget, gpointer answer);
} WoFollowerFuncs;

#define WO_TYPE_FOLLOWER (wo_follower_get_type())
G_DECLARE_FINAL_TYPE(WoFollower, wo_follower, WO, FOLLOWER, GObject)

/* The widget owns the result. `funcs` must be static. */
WoFollower *wo_follower_new(GtkWidget *widget, WoSession *session, const WoFollowerFuncs *funcs);
/* Whether the widget's last answer is about the cursor as it is now. */
gboolean wo_follower_is_current(WoFollower *self);
/* Makes it so before returning, for a command that must not act on an old answer. */
void wo_follower_catch_up(WoFollower *self);

/* What one open snapshot's views share: the device, the visible range, the cursor, the selection
 * and the look. Views change it and observe it, and never talk to each other. It needs no display.
 */
#pragma once

#include "plot/trace/wo-picture.h"
#include "plot/trace/wo-prediction.h"
#include "read/code/wo-source-files.h"

#include <gio/gio.h>

#define WO_TYPE_SESSION (wo_session_get_type())
G_DECLARE_FINAL_TYPE(WoSession, wo_session, WO, SESSION, GObject)

/* The argument of the "changed" signal. A new scene comes with all the other bits set. */
typedef enum {
  WO_CHANGED_SCENE = 1 << 0,
  WO_CHANGED_VIEWPORT = 1 << 1,
  WO_CHANGED_CURSOR = 1 << 2,
  WO_CHANGED_SELECTION = 1 << 3,
  WO_CHANGED_STYLE = 1 << 4,
  WO_CHANGED_HIGHLIGHT = 1 << 5,
  WO_CHANGED_HOVER = 1 << 6,
  WO_CHANGED_PERIOD = 1 << 7,
  WO_CHANGED_SOURCES = 1 << 8,
  WO_CHANGED_ALL = (1 << 9) - 1,
  WO_CHANGED_FOLLOWING = 1 << 9, /* not a part of a new scene */
} WoChanges;

/* At most one of the two is not WO_NONE. */
typedef struct {
  guint32 allocation;
  guint32 segment;
} WoSelection;

#define WO_NO_SELECTION ((WoSelection){WO_NONE, WO_NONE})

typedef struct {
  WoScene *scene;
  const WoDevice *device;
  WoSourceFiles *sources; /* the code of the scene's frames */
  WoViewport viewport;
  WoMoment cursor;
  /* The stretch that the tables answer for. Without one, both of its ends are the cursor. */
  WoMomentRange period;
  char *period_name; /* such as "Step 3"; NULL for one that was dragged out */
  WoSelection selection;
  WoSelection hover;
  WoPlotStyle style; /* its detail is the Trace plot's */
  guint32 cache_detail;
  char *highlight_name;
  /* The blocks that the tables keep to, as a mask; or NULL. It is also the highlight, unless some
   * other has been set since. */
  GBytes *filter;
  char *filter_name;
  WoSiteId highlighted_site; /* WO_NONE unless the highlight is all of one site */
  WoPrediction *prediction;  /* What If's line, or NULL */
  /* A running job replaces the scene as it goes. Zooming or selecting ends that. */
  gboolean is_following;
} WoViewState;

/* Whether a view should work out its answer at once, and not on a worker. A followed job's scenes
 * come too often to show a blank for each, and are mostly small. */
static inline gboolean wo_view_state_is_urgent(const WoViewState *state)
{
  return state->is_following && state->device->events.len <= 400000;
}

static inline gboolean wo_view_state_has_period(const WoViewState *state)
{
  return state->period.first < state->period.last;
}

WoSession *wo_session_new(WoScene *scene);
const WoViewState *wo_session_state(WoSession *self);
WoPlotStyle wo_session_style_for(WoSession *self, WoPlotKind kind);

/* The colour of the allocation's source line. */
WoRgb wo_session_line_color(WoSession *self, guint32 allocation);

/* Calls `handler(observer, changes)` at once, as for a new scene, and then on every change for as
 * long as the observer lives. */
typedef void (*WoSessionHandler)(gpointer observer, WoChanges changes);
void wo_session_observe(WoSession *self, gpointer observer, WoSessionHandler handler);

/* Keeps the look, and puts the cursor on the OOM that matters most, else the peak. */
void wo_session_set_scene(WoSession *self, WoScene *scene);
/* The same for a later scene of a followed job, with the cursor on its latest event. */
void wo_session_advance(WoSession *self, WoScene *scene);
void wo_session_set_following(WoSession *self, gboolean is_following);
void wo_session_set_viewport(WoSession *self, const WoViewport *viewport);
/* Leaves the highlight and the detail as they are. */
void wo_session_set_style(WoSession *self, const WoPlotStyle *style);
/* Groups of the present coloring. Leaving none to see shows all of them again. */
void wo_session_set_hidden(WoSession *self, WoSlotSet hidden);
void wo_session_set_detail(WoSession *self, WoPlotKind kind, guint32 detail);
/* `mask` has a byte per allocation; NULL goes back to the filter, if there is one. */
void wo_session_set_highlight(WoSession *self, GBytes *mask, const char *name);
/* Sets the highlight too; NULL clears both. */
void wo_session_set_filter(WoSession *self, GBytes *mask, const char *name);
void wo_session_highlight_site(WoSession *self, WoSiteId site);
/* One of wo_coloring_group_of(), in the present coloring. */
void wo_session_highlight_group(WoSession *self, WoSlotSet group);
void wo_session_highlight_allocations(WoSession *self, const WoIndexVector *allocations,
                                      const char *name);
/* It must apply to the device. A new scene keeps it only if it still does. */
void wo_session_set_prediction(WoSession *self, WoPrediction *prediction);
/* Looks for source files anew, through this map from now on. */
void wo_session_set_path_map(WoSession *self, GPtrArray *path_map);
void wo_session_set_hover(WoSession *self, WoSelection hover);

/* Puts the cursor at its end, and leaves the viewport alone. Moving the cursor out of the period
 * clears it. `name` may be NULL. */
void wo_session_set_period(WoSession *self, WoMomentRange period, const char *name);
void wo_session_clear_period(WoSession *self);
/* Takes in these moments too, and names the result if it is whole steps. */
void wo_session_extend_period(WoSession *self, WoMomentRange more);
/* `step` counts from 0. One that the trace lacks changes nothing. */
void wo_session_select_step(WoSession *self, guint32 step);

/* These four bring the cursor into view. */
void wo_session_select(WoSession *self, WoSelection selection, WoMoment cursor);
/* Moves the cursor only as far as needed for the allocation to be alive. */
void wo_session_select_allocation(WoSession *self, guint32 allocation);
/* Also selects what the event that led to the moment is about. */
void wo_session_go_to(WoSession *self, WoMoment moment);
void wo_session_go_to_next_oom(WoSession *self);

/* Selects what lies above or below the selection in the stack at the cursor. */
void wo_session_select_neighbour(WoSession *self, WoPlotKind kind, gboolean above);
/* The selected segment, or the one that holds the selected allocation; or WO_NONE. */
guint32 wo_session_selected_segment(WoSession *self);
/* Around the cursor if that is in view. */
void wo_session_zoom(WoSession *self, double factor);
/* Without a selection, to the period. */
void wo_session_fit_selection(WoSession *self);
void wo_session_fit_period(WoSession *self);

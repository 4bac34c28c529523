/* Runs the real viewer inside the test, and drives it through the X server as a person would. */
#pragma once

#include "support/wo-test-files.h"
#include "ui/plots/wo-chart-view.h"
#include "ui/shell/wo-window.h"

typedef struct {
  WoWindow *window;
  char *folder; /* empty at first; removed afterwards */
} Fixture;

typedef void (*WindowTest)(Fixture *fixture, gconstpointer data);

/* Returns FALSE, having added one skipped test, where there is no X display. */
gboolean wo_test_window_init(int *argc, char ***argv);
/* The test gets a window on the welcome page. It fails if closing that leaves anything alive. */
void wo_test_window_add(const char *path, WindowTest test, gconstpointer data);

#define PATIENCE_MS 60000

/* Runs the main loop until the condition holds, and fails if it never does. */
#define WAIT_UNTIL(condition)                                                                      \
  for (gint64 started = g_get_monotonic_time(); !(condition);)                                     \
  wo_test_wait_step(started, G_STRLOC ": " #condition)
void wo_test_wait_step(gint64 started, const char *what);
/* Waits until pending input is handled and the window has been laid out and drawn again. */
void wo_test_settle(Fixture *fixture);

/* These wait for the load to end. */
void wo_test_open_path(Fixture *fixture, const char *path);
void wo_test_open(Fixture *fixture, const char *fixture_name);
/* Whether the visible tab has that name, and has loaded. */
gboolean wo_test_is_open(Fixture *fixture, const char *name);
/* Both return the new file's path. */
char *wo_test_copy_fixture(Fixture *fixture, const char *fixture_name, const char *as);
char *wo_test_save(Fixture *fixture, WoSnapshot *snapshot, const char *as);

WoSession *wo_test_session(Fixture *fixture);
const WoViewState *wo_test_state(Fixture *fixture);
void wo_test_activate(Fixture *fixture, const char *detailed_view_action);
gboolean wo_test_is_showing(Fixture *fixture, const char *page);
/* The visible chart, once its picture is up to date. */
WoChartView *wo_test_chart(Fixture *fixture);

/* The first widget on the screen that fits, in any of the program's windows; or NULL. */
gpointer wo_test_find_type(GType type);
gpointer wo_test_find_named(const char *name);
gpointer wo_test_find_text(const char *part);
GtkWidget *wo_test_find_where(gboolean (*fits)(GtkWidget *, gconstpointer), gconstpointer data);

/* Runs xdotool with these space-separated arguments. */
void wo_test_input(Fixture *fixture, const char *format, ...) G_GNUC_PRINTF(2, 3);
void wo_test_focus(Fixture *fixture, gpointer window);
void wo_test_point_at(Fixture *fixture, gpointer widget, double x, double y);
void wo_test_click_at(Fixture *fixture, gpointer widget, double x, double y);
void wo_test_click(Fixture *fixture, gpointer widget);
void wo_test_scroll_and_click(Fixture *fixture, GtkWidget *widget);
void wo_test_double_click_at(Fixture *fixture, gpointer widget, double x, double y);
void wo_test_drag(Fixture *fixture, gpointer widget, WoPoint from, WoPoint to);
/* Through the Export window, into the fixture's folder. Returns the path. The switch may be NULL.
 */
char *wo_test_export(Fixture *fixture, const char *name, const char *switch_to_flip);

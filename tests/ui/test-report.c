/* The HTML report opens on what the window showed. */
#include "ui/wo-test-window.h"

#include <json-glib/json-glib.h>
#include <string.h>

static JsonNode *read_report_data(const char *path)
{
  g_autofree char *page = NULL;
  g_assert_true(g_file_get_contents(path, &page, NULL, NULL));
  const char *start = strstr(page, "id=\"data\">") + strlen("id=\"data\">");
  g_autofree char *json = g_strndup(start, (gsize)(strstr(start, "</script>") - start));
  return json_from_string(json, NULL);
}

static void choose_view(WoSession *session, guint32 allocation)
{
  WoPlotStyle style = wo_session_state(session)->style;
  style.color_by = WO_BY_ROLE;
  style.stack = WO_STACK_GROUPS;
  wo_session_set_style(session, &style);
  g_auto(WoIndexVector) highlighted = {0};
  wo_vector_push(&highlighted, allocation);
  wo_session_highlight_allocations(session, &highlighted, "A <b>name");
  wo_session_select_allocation(session, allocation);
  wo_session_set_period(session, (WoMomentRange){100, 600}, NULL);
}

static void test_opens_on_the_view(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "ring_wrapped.pickle");
  choose_view(wo_test_session(fixture), 7);
  g_autofree char *path = wo_test_export(fixture, "report.html", NULL);
  g_autoptr(JsonNode) root = read_report_data(path);

  JsonObject *opening = json_object_get_object_member(json_node_get_object(root), "opening");
  g_assert_cmpstr(json_object_get_string_member(opening, "coloring"), ==, "role");
  g_assert_cmpstr(json_object_get_string_member(opening, "stack"), ==, "groups");
  g_assert_cmpint(json_object_get_int_member(opening, "periodFirst"), ==, 100);
  g_assert_cmpint(json_object_get_int_member(opening, "periodLast"), ==, 600);
  JsonObject *highlight = json_object_get_object_member(opening, "highlight");
  g_assert_cmpstr(json_object_get_string_member(highlight, "name"), ==, "A <b>name");
  g_assert_false(json_object_get_boolean_member(highlight, "isFilter"));

  JsonArray *devices = json_object_get_array_member(json_node_get_object(root), "devices");
  JsonObject *device = json_array_get_object_element(devices, 0);
  g_assert_cmpint(json_object_get_int_member(device, "selectedAllocation"), ==, 7);
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv))
    wo_test_window_add("/report/opens-on-the-view", test_opens_on_the_view, NULL);
  return g_test_run();
}

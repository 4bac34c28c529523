/* A followed job's alerts reach the desktop, here a mock of it on a private bus. */
#include "jobs/follow/wo-test-job.h"
#include "ui/wo-test-window.h"

#define SERVICE "org.freedesktop.Notifications"

static const char interface_xml[] = "<node><interface name='" SERVICE "'><method name='Notify'>"
                                    "<arg type='s'/><arg type='u'/><arg type='s'/><arg type='s'/>"
                                    "<arg type='s'/><arg type='as'/><arg type='a{sv}'/>"
                                    "<arg type='i'/><arg type='u' direction='out'/>"
                                    "</method></interface></node>";

static GPtrArray *summaries;
/* Never freed: that would wait for the application to let go of its connection. */
static GTestDBus *bus;

static void on_call(GDBusConnection *connection, const char *sender, const char *path,
                    const char *interface, const char *method, GVariant *arguments,
                    GDBusMethodInvocation *invocation, gpointer unused)
{
  char *summary = NULL;
  g_variant_get_child(arguments, 3, "s", &summary);
  g_ptr_array_add(summaries, summary);
  g_dbus_method_invocation_return_value(invocation, g_variant_new("(u)", summaries->len));
}

static void on_name_owned(GDBusConnection *connection, const char *name, gpointer is_owned)
{
  *(gboolean *)is_owned = TRUE;
}

static void mock_desktop(void)
{
  static const GDBusInterfaceVTable vtable = {on_call};
  static gboolean is_owned;
  GDBusConnection *connection = g_application_get_dbus_connection(g_application_get_default());
  g_autoptr(GDBusNodeInfo) node = g_dbus_node_info_new_for_xml(interface_xml, NULL);
  summaries = g_ptr_array_new_with_free_func(g_free);
  g_dbus_connection_register_object(connection, "/org/freedesktop/Notifications",
                                    node->interfaces[0], &vtable, NULL, NULL, NULL);
  g_bus_own_name_on_connection(connection, SERVICE, G_BUS_NAME_OWNER_FLAGS_NONE, on_name_owned,
                               NULL, &is_owned, NULL);
  WAIT_UNTIL(is_owned);
}

static void test_each_trouble_notifies_once(Fixture *fixture, gconstpointer data)
{
  mock_desktop();
  g_autoptr(WoTestJob) job = wo_test_job_start(fixture->folder, 0);
  wo_test_open_path(fixture, job->first_line);
  wo_test_job_tell(job, "leak 1048576");
  wo_test_job_tell(job, "steps 20");
  WAIT_UNTIL(summaries->len > 0);
  g_assert_true(g_str_has_suffix(summaries->pdata[0], "train.py:42 main leaks 1 MiB per step"));

  wo_test_job_tell(job, "steps 20");
  WAIT_UNTIL(wo_test_find_text("It holds 40 MiB") != NULL);
  wo_test_job_tell(job, "oom");
  WAIT_UNTIL(summaries->len > 1);
  g_assert_nonnull(strstr(summaries->pdata[1], "Out of memory"));
}

int main(int argc, char **argv)
{
  /* Starting the bus clears the display, to keep tests off the desktop's. */
  g_autofree char *display = g_strdup(g_getenv("DISPLAY"));
  bus = g_test_dbus_new(G_TEST_DBUS_NONE);
  g_test_dbus_up(bus);
  if (display != NULL)
    g_setenv("DISPLAY", display, TRUE);

  if (wo_test_window_init(&argc, &argv))
    wo_test_window_add("/notifications/once", test_each_trouble_notifies_once, NULL);
  int status = g_test_run();
  g_autoptr(GDBusConnection) connection = g_bus_get_sync(G_BUS_TYPE_SESSION, NULL, NULL);
  g_dbus_connection_set_exit_on_close(connection, FALSE);
  g_test_dbus_stop(bus);
  return status;
}

/* Files and jobs on another machine, in the window. That machine is a real sshd on loopback. */
#include "jobs/follow/wo-test-job.h"
#include "ui/state/wo-preferences.h"
#include "ui/wo-test-window.h"

#include <string.h>

static WoTestJob *sshd;

static void open_address(Fixture *fixture, const char *path)
{
  g_autofree char *address = g_strconcat("cluster:", path, NULL);
  g_action_group_activate_action(G_ACTION_GROUP(g_application_get_default()), "open-address",
                                 g_variant_new_bytestring(address));
}

static gboolean is_in_state(const char *state)
{
  GtkLabel *label = wo_test_find_named("live-state");
  return label != NULL && g_str_equal(gtk_label_get_text(label), state);
}

static void enter_host(Fixture *fixture, const char *text)
{
  g_action_group_activate_action(G_ACTION_GROUP(g_application_get_default()), "attach", NULL);
  WAIT_UNTIL(wo_test_find_named("host") != NULL);
  gtk_editable_set_text(wo_test_find_named("host"), text);
  g_signal_emit_by_name(wo_test_find_named("host"), "activate");
}

static void test_file(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = wo_test_copy_fixture(fixture, "streams.pickle", "dump.pickle");
  g_autofree char *address = g_strconcat("cluster:", path, NULL);
  g_autofree char *folder = g_strconcat("cluster:", fixture->folder, NULL);
  enter_host(fixture, address);
  WAIT_UNTIL(wo_test_is_open(fixture, "dump.pickle"));
  WAIT_UNTIL(wo_test_find_text(folder) != NULL);
  g_assert_cmpuint(wo_test_state(fixture)->device->ooms.len, ==, 0);
  g_auto(GStrv) recent = wo_preferences_list_recent();
  g_assert_cmpstr(recent[0], ==, address);

  g_free(wo_test_copy_fixture(fixture, "oom_leak.pickle", "dump.pickle"));
  WAIT_UNTIL(wo_test_state(fixture)->device->ooms.len > 0);

  g_autofree char *copy = g_file_get_path(wo_tab_get_file(wo_window_get_tab(fixture->window)));
  gtk_widget_activate_action(GTK_WIDGET(fixture->window), "win.close-tab", NULL);
  WAIT_UNTIL(!g_file_test(copy, G_FILE_TEST_EXISTS));
}

static void test_missing_file(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = g_build_filename(fixture->folder, "late.pickle", NULL);
  open_address(fixture, path);
  WAIT_UNTIL(wo_test_find_text("No such file") != NULL);
  g_free(wo_test_copy_fixture(fixture, "streams.pickle", "late.pickle"));
  gtk_widget_activate_action(GTK_WIDGET(fixture->window), "win.reload", NULL);
  WAIT_UNTIL(wo_test_is_open(fixture, "late.pickle"));
}

static gboolean is_named_in_dialog(GtkWidget *widget, gconstpointer name)
{
  return g_str_equal(gtk_widget_get_name(widget), name) &&
         !WO_IS_WINDOW(gtk_widget_get_root(widget));
}

static void choose_job(Fixture *fixture, const char *kind, const WoTestJob *job)
{
  g_autofree char *name = g_strconcat(kind, "-", g_subprocess_get_identifier(job->process), NULL);
  enter_host(fixture, "cluster");
  WAIT_UNTIL(wo_test_find_where(is_named_in_dialog, name) != NULL);
  gtk_widget_activate(wo_test_find_where(is_named_in_dialog, name));
}

static void test_job(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) job = wo_test_job_start(fixture->folder, 0);
  wo_test_job_tell(job, "steps 3");
  choose_job(fixture, "follow-job", job);
  WAIT_UNTIL(is_in_state("Live") && wo_test_find_text("3 steps") != NULL);
  g_assert_nonnull(wo_tab_get_address(wo_window_get_tab(fixture->window)));

  wo_test_job_tell(sshd, "drop");
  WAIT_UNTIL(is_in_state("Reconnecting…"));
  wo_test_job_tell(job, "steps 2");
  wo_test_job_tell(sshd, "restore");
  WAIT_UNTIL(is_in_state("Live") && wo_test_find_text("5 steps") != NULL);

  wo_test_job_tell(sshd, "refuse");
  WAIT_UNTIL(is_in_state("Disconnected") && wo_test_find_text("login was refused") != NULL);
  wo_test_job_tell(sshd, "restore");
  gtk_widget_activate_action(GTK_WIDGET(fixture->window), "win.reload", NULL);
  WAIT_UNTIL(is_in_state("Live"));

  wo_test_job_tell(job, "oom");
  wo_test_job_kill(job);
  WAIT_UNTIL(is_in_state("The job was killed or crashed"));
  WAIT_UNTIL(wo_test_state(fixture)->device->ooms.len == 1);
}

static void test_ranks(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoTestJob) first = wo_test_job_start_rank(fixture->folder, "0");
  g_autoptr(WoTestJob) second = wo_test_job_start_rank(fixture->folder, "1");
  choose_job(fixture, "follow-all", first);
  WAIT_UNTIL(wo_test_find_named("ranks-headline") != NULL);
  wo_test_job_tell(second, "oom");
  WAIT_UNTIL(strstr(gtk_label_get_text(wo_test_find_named("ranks-headline")), "ank 1") != NULL);
}

static void test_refused_login(Fixture *fixture, gconstpointer data)
{
  wo_test_job_tell(sshd, "refuse");
  enter_host(fixture, "cluster");
  WAIT_UNTIL(wo_test_find_text("Check that “ssh cluster” works") != NULL);
  wo_test_job_tell(sshd, "restore");
  gtk_window_close(GTK_WINDOW(gtk_widget_get_root(wo_test_find_named("host"))));
}

static void start_sshd(void)
{
  g_autofree char *folder = g_dir_make_tmp("whyoom-ssh-XXXXXX", NULL);
  g_setenv("XDG_RUNTIME_DIR", folder, TRUE);
  g_setenv("XDG_CACHE_HOME", folder, TRUE);
  g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(WO_TEST_JOB_PIPES);
  sshd = wo_test_job_spawn(launcher, (const char *[]){"python3", "-m", "sshd", folder, NULL});
  g_autofree char *path = g_strconcat(sshd->first_line, ":", g_getenv("PATH"), NULL);
  g_setenv("PATH", path, TRUE);
}

static void skip(void)
{
  g_test_skip("sshd is not installed");
}

int main(int argc, char **argv)
{
  if (g_file_test("/usr/sbin/sshd", G_FILE_TEST_IS_EXECUTABLE))
    start_sshd();
  gboolean has_display = wo_test_window_init(&argc, &argv);
  if (sshd == NULL) {
    g_test_add_func("/remote", skip);
  } else if (has_display) {
    wo_test_window_add("/remote/file", test_file, NULL);
    wo_test_window_add("/remote/missing-file", test_missing_file, NULL);
    wo_test_window_add("/remote/job", test_job, NULL);
    wo_test_window_add("/remote/ranks", test_ranks, NULL);
    wo_test_window_add("/remote/refused-login", test_refused_login, NULL);
  }
  int status = g_test_run();
  if (sshd != NULL) {
    wo_test_job_end(sshd);
    wo_test_job_free(sshd);
  }
  return status;
}

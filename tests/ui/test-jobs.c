/* The lists of running jobs, on the welcome page and in the dialog. Other jobs may be running, so
 * rows are found by their pid and activated directly, wherever they have moved to. */
#include "jobs/wo-jobs.h"
#include "ui/wo-test-window.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

static GSubprocess *start_job(Fixture *fixture, const char *kind, const char *rank)
{
  g_autofree char *script =
      g_build_filename(g_getenv("WHYOOM_SOURCE"), "tests", "jobs", "window_job.py", NULL);
  g_autoptr(GSubprocessLauncher) launcher =
      g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE);
  g_subprocess_launcher_set_cwd(launcher, fixture->folder);
  g_subprocess_launcher_setenv(launcher, "RANK", rank, TRUE);
  GSubprocess *job =
      g_subprocess_launcher_spawn(launcher, NULL, "python3", script, kind, "<b>a&b", NULL);
  guchar ready = 0;
  g_input_stream_read(g_subprocess_get_stdout_pipe(job), &ready, 1, NULL, NULL);
  g_assert_cmpint(ready, ==, 'r');
  return job;
}

static void end_job(GSubprocess *job)
{
  g_subprocess_force_exit(job);
  g_assert_true(g_subprocess_wait(job, NULL, NULL));
  g_object_unref(job);
}

typedef GSubprocess Job;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, end_job)

static char *name_row(const char *kind, Job *job)
{
  return g_strconcat(kind, "-", g_subprocess_get_identifier(job), NULL);
}

static GtkWindow *find_dialog(void)
{
  return wo_test_find_type(g_type_from_name("WoAttachWindow"));
}

static gboolean is_named_in_dialog(GtkWidget *widget, gconstpointer name)
{
  return g_str_equal(gtk_widget_get_name(widget), name) &&
         !WO_IS_WINDOW(gtk_widget_get_root(widget));
}

static GtkWidget *find_in_dialog(const char *name)
{
  return wo_test_find_where(is_named_in_dialog, name);
}

static void choose_in_dialog(Fixture *fixture, const char *kind, Job *job)
{
  g_autofree char *name = name_row(kind, job);
  wo_test_input(fixture, "key ctrl+j");
  WAIT_UNTIL(find_in_dialog(name) != NULL);
  gtk_widget_activate(find_in_dialog(name));
  g_assert_null(find_dialog());
}

static void respond(const char *heading, const char *response)
{
  WAIT_UNTIL(wo_test_find_text(heading) != NULL);
  GtkRoot *dialog = gtk_widget_get_root(wo_test_find_text(heading));
  adw_message_dialog_response(ADW_MESSAGE_DIALOG(dialog), response);
  gtk_window_destroy(GTK_WINDOW(dialog));
}

static gboolean shows_job(Fixture *fixture, const char *rank, Job *job)
{
  g_autofree char *name =
      g_strconcat("rank", rank, "-pid", g_subprocess_get_identifier(job), ".whyoom", NULL);
  WoTab *tab = wo_window_get_tab(fixture->window);
  return tab != NULL && g_str_equal(wo_tab_get_name(tab), name);
}

static gboolean is_recording(Job *job)
{
  g_autofree char *path =
      wo_jobs_find_recording(g_ascii_strtoll(g_subprocess_get_identifier(job), NULL, 10));
  return path != NULL;
}

static void test_come_and_go(Fixture *fixture, gconstpointer data)
{
  g_assert_nonnull(wo_test_find_text("whyoom run -- python train.py"));
  g_autoptr(Job) staying = start_job(fixture, "recording", "0");
  g_autofree char *staying_name = name_row("follow-job", staying);
  WAIT_UNTIL(wo_test_find_named(staying_name) != NULL);
  AdwActionRow *row = wo_test_find_named(staying_name);
  g_assert_true(
      g_str_has_suffix(adw_preferences_row_get_title(ADW_PREFERENCES_ROW(row)), "<b>a&b"));
  g_assert_true(g_str_has_suffix(adw_action_row_get_subtitle(row), "Rank 0 · GPU 1: 2.93 KiB"));

  Job *passing = start_job(fixture, "unprepared", "0");
  g_autofree char *passing_name = name_row("attach-job", passing);
  WAIT_UNTIL(wo_test_find_named(passing_name) != NULL);
  end_job(passing);
  WAIT_UNTIL(wo_test_find_named(passing_name) == NULL);
  g_assert_true(wo_test_find_named(staying_name) == row);

  gtk_widget_activate(GTK_WIDGET(row));
  WAIT_UNTIL(shows_job(fixture, "0", staying));
}

/* A look would remove the link that a killed job leaves behind. */
static void test_no_looking_while_hidden(Fixture *fixture, gconstpointer data)
{
  wo_test_open(fixture, "streams.pickle");
  Job *job = start_job(fixture, "recording", "0");
  g_autofree char *name = g_strconcat(g_subprocess_get_identifier(job), "-1", NULL);
  g_autofree char *link = g_build_filename(g_getenv("XDG_RUNTIME_DIR"), "whyoom", name, NULL);
  end_job(job);
  gint64 until = g_get_monotonic_time() + (gint64)3 * G_USEC_PER_SEC;
  WAIT_UNTIL(g_get_monotonic_time() > until);
  g_assert_true(g_file_test(link, G_FILE_TEST_IS_SYMLINK));

  wo_test_input(fixture, "key ctrl+w");
  WAIT_UNTIL(!g_file_test(link, G_FILE_TEST_IS_SYMLINK));
}

static void test_all_ranks(Fixture *fixture, gconstpointer data)
{
  g_autoptr(Job) second = start_job(fixture, "recording", "1");
  g_autoptr(Job) first = start_job(fixture, "recording", "0");
  choose_in_dialog(fixture, "follow-all", first);
  WAIT_UNTIL(wo_test_find_named("ranks-headline"));
  gtk_widget_activate_action(GTK_WIDGET(fixture->window), "win.close-tab", NULL);
  WAIT_UNTIL(shows_job(fixture, "0", first));
  gtk_widget_activate_action(GTK_WIDGET(fixture->window), "win.close-tab", NULL);
  WAIT_UNTIL(shows_job(fixture, "1", second));
}

static gboolean can_attach(void)
{
  const char *check = "import attaching, shutil\n"
                      "raise SystemExit(not (attaching.may_trace() and shutil.which('gdb')))";
  g_autoptr(GSubprocess) python = g_subprocess_new(0, NULL, "python3", "-c", check, NULL);
  return g_subprocess_wait_check(python, NULL, NULL);
}

static void ask_to_stop(Fixture *fixture, const char *response)
{
  WAIT_UNTIL(wo_test_find_named("stop-recording") != NULL);
  g_signal_emit_by_name(wo_test_find_named("stop-recording"), "clicked");
  respond("Stop Recording?", response);
}

/* The job answers with the expression's value. */
static void evaluate(Job *job, const char *expression, const char *expected)
{
  g_output_stream_printf(g_subprocess_get_stdin_pipe(job), NULL, NULL, NULL, "%s\n", expression);
  g_autoptr(GString) output = g_string_new(NULL);
  while (!g_str_has_suffix(output->str, expected)) {
    char byte = 0;
    g_assert_cmpint(g_input_stream_read(g_subprocess_get_stdout_pipe(job), &byte, 1, NULL, NULL),
                    ==, 1);
    g_string_append_c(output, byte);
  }
}

static void test_attaches_and_stops(Fixture *fixture, gconstpointer data)
{
  if (!can_attach()) {
    g_test_skip("ptrace is forbidden here, or gdb is not installed");
    return;
  }
  g_autoptr(Job) job = start_job(fixture, "unprepared", "0");
  choose_in_dialog(fixture, "attach-job", job);
  WAIT_UNTIL(wo_test_find_text("older than the attach cannot be seen") != NULL);
  g_assert_nonnull(wo_test_find_text(fixture->folder));
  respond("Record Process", "close");
  g_assert_null(wo_test_find_text("Attaching…"));
  g_assert_false(is_recording(job));

  wo_test_focus(fixture, fixture->window);
  choose_in_dialog(fixture, "attach-job", job);
  respond("Record Process", "attach");
  WAIT_UNTIL(shows_job(fixture, "0", job));
  g_assert_true(is_recording(job));
  /* The stub has no allocator. */
  g_assert_nonnull(wo_test_find_text("CPU tensors are not recorded"));
  respond("Not Everything Is Recorded", "close");

  evaluate(job, "allocate()", "None");
  ask_to_stop(fixture, "close");
  g_assert_null(wo_test_find_text("Stopping the Recording"));
  ask_to_stop(fixture, "stop");
  WAIT_UNTIL(wo_test_find_text("The recording has ended") && !wo_test_find_text("Stopping the"));
  g_assert_null(wo_test_find_named("stop-recording"));
  g_assert_false(is_recording(job));
  evaluate(job, "6 * 7", "42");
}

static void test_refusal_to_stop_is_shown(Fixture *fixture, gconstpointer data)
{
  g_autoptr(Job) other = start_job(fixture, "recording", "0");
  g_autoptr(Job) job = start_job(fixture, "recording", "1");
  g_autofree char *process = g_strconcat("Process ", g_subprocess_get_identifier(job), ": ", NULL);
  choose_in_dialog(fixture, "follow-rank", job);
  g_subprocess_send_signal(job, SIGSTOP);
  ask_to_stop(fixture, "stop");
  WAIT_UNTIL(wo_test_find_text("it is stopped, so it cannot answer") != NULL);
  g_assert_nonnull(wo_test_find_text(process));
  respond("Could Not Stop the Recording", "close");
  g_assert_true(is_recording(job));
  g_assert_true(is_recording(other));
}

static void test_many_ranks_are_folded(Fixture *fixture, gconstpointer data)
{
  static const char *const ranks[] = {"0", "1", "2", "3", "4"};
  g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)end_job);
  for (gsize i = 0; i < G_N_ELEMENTS(ranks); i++)
    g_ptr_array_add(jobs, start_job(fixture, "recording", ranks[i]));
  g_autofree char *launch = name_row("follow-all", jobs->pdata[0]);
  g_autofree char *last_rank = name_row("follow-rank", jobs->pdata[jobs->len - 1]);
  WAIT_UNTIL(wo_test_find_named(launch) && wo_test_find_text("5 ranks"));
  g_assert_null(wo_test_find_named(last_rank));

  g_signal_emit_by_name(wo_test_find_named("all-jobs"), "clicked");
  WAIT_UNTIL(find_in_dialog(last_rank) != NULL);
  gtk_window_destroy(find_dialog());
}

static void test_failure_is_shown(Fixture *fixture, gconstpointer data)
{
  g_autoptr(Job) job = start_job(fixture, "unprepared", "0");
  choose_in_dialog(fixture, "attach-job", job);
  g_subprocess_send_signal(job, SIGSTOP);
  wo_test_settle(fixture);
  respond("Record Process", "attach");
  WAIT_UNTIL(wo_test_find_text("it is stopped, so it cannot answer") != NULL);
  g_assert_null(wo_test_find_text("Attaching…"));
  respond("Could Not Attach", "close");
  g_assert_null(wo_window_get_tab(fixture->window));
}

static void test_sandbox(Fixture *fixture, gconstpointer data)
{
  g_autoptr(Job) recording = start_job(fixture, "recording", "0");
  g_autoptr(Job) unprepared = start_job(fixture, "unprepared", "0");
  g_autofree char *recording_name = name_row("follow-job", recording);
  g_autofree char *unprepared_name = name_row("attach-job", unprepared);
  g_autofree char *link = g_build_filename(g_getenv("XDG_RUNTIME_DIR"), "whyoom", "1-1", NULL);
  g_assert_cmpint(symlink("/out of reach/rank0-pid1.whyoom", link), ==, 0);

  wo_test_input(fixture, "key ctrl+j");
  WAIT_UNTIL(wo_test_find_text("--filesystem='/out of reach':ro") != NULL);
  g_assert_nonnull(wo_test_find_text("only jobs that are already recording"));
  g_assert_nonnull(find_in_dialog(recording_name));
  g_assert_null(find_in_dialog(unprepared_name));
  g_assert_cmpint(g_remove(link), ==, 0);
  wo_test_focus(fixture, find_dialog());
  wo_test_input(fixture, "key Escape");
  WAIT_UNTIL(find_dialog() == NULL);
}

int main(int argc, char **argv)
{
  gboolean is_sandboxed = wo_jobs_is_sandboxed();
  g_autofree char *runtime = g_dir_make_tmp("whyoom-run-XXXXXX", NULL);
  g_autofree char *links = g_build_filename(runtime, "whyoom", NULL);
  g_setenv("XDG_RUNTIME_DIR", runtime, TRUE);
  gboolean has_display = wo_test_window_init(&argc, &argv);
  if (has_display && is_sandboxed) {
    wo_test_window_add("/jobs/sandbox", test_sandbox, NULL);
  } else if (has_display) {
    wo_test_window_add("/jobs/come-and-go", test_come_and_go, NULL);
    wo_test_window_add("/jobs/no-looking-while-hidden", test_no_looking_while_hidden, NULL);
    wo_test_window_add("/jobs/all-ranks", test_all_ranks, NULL);
    wo_test_window_add("/jobs/attaches-and-stops", test_attaches_and_stops, NULL);
    wo_test_window_add("/jobs/refusal-to-stop-is-shown", test_refusal_to_stop_is_shown, NULL);
    wo_test_window_add("/jobs/many-ranks-are-folded", test_many_ranks_are_folded, NULL);
    wo_test_window_add("/jobs/failure-is-shown", test_failure_is_shown, NULL);
  }
  int status = g_test_run();
  g_ptr_array_unref(wo_jobs_list(NULL));
  g_rmdir(links);
  g_rmdir(runtime);
  return status;
}

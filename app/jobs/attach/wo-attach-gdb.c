/* Has gdb queue a pending call, which Python runs on its main thread between two bytecodes.
 *
 * gdb is never sent SIGINT, which it would pass on to the job. It works in two stages. The first
 * only looks, so gdb may be killed. In the second it has changed registers, and must get the chance
 * to put them back. Whenever its input ends, as when this program is killed, it lets go of the job.
 */
#include "jobs/attach/wo-attach-gdb.h"

#include "jobs/attach/wo-attach-injector.h"
#include "jobs/attach/wo-attach-preflight.h"

#include <glib/gi18n.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define LETTING_GO_SECONDS 2
#define CALL_SECONDS 5
#define UNWINDING_SECONDS 30

/* A line that this version of gdb does not know fails alone. Signals reach the job as usual, apart
 * from those that end a call: a fault, and the SIGSTOP of call(). */
static const char settings[] = "set prompt\n"
                               "set confirm off\n"
                               "set pagination off\n"
                               "set width 0\n"
                               "set auto-load off\n"
                               "set debuginfod enabled off\n"
                               "set auto-solib-add off\n"
                               "set print thread-events off\n"
                               "set language c\n"
                               "set unwindonsignal on\n"
                               "set unwind-on-signal on\n"
                               "handle all nostop noprint pass\n"
                               "handle SIGINT nostop noprint pass\n"
                               "handle SIGSTOP SIGSEGV SIGBUS SIGILL stop print nopass\n";

/* An error ends a defined command, so what each `echo` says is so. */
#define LOOKING_FORMAT                                                                             \
  "define look\n"                                                                                  \
  "file /proc/%d/exe\n"                                                                            \
  "attach %d\n"                                                                                    \
  "set scheduler-locking on\n"                                                                     \
  "sharedlibrary /libc[.-]\n"                                                                      \
  "sharedlibrary /libpython\n"                                                                     \
  "set $syscall = (long (*)(long, long, long, long, long, long, long)) &syscall\n"                 \
  "set $add = (int (*)(long, long)) &Py_AddPendingCall\n"                                          \
  "set $run = (long) &PyRun_SimpleString\n"                                                        \
  "echo <found>\\n\n"                                                                              \
  "end\n"                                                                                          \
  "look\n"                                                                                         \
  "echo <looked>\\n\n"

/* Before version 14, gdb cannot write the vector registers of a CPU with AMX. A call would find
 * that out halfway through. */
#ifdef __x86_64__
#define REGISTER_CHECK                                                                             \
  "set $xmm15.v2_int64[0] = ~$xmm15.v2_int64[0]\n"                                                 \
  "set $xmm15.v2_int64[0] = ~$xmm15.v2_int64[0]\n"
#else
#define REGISTER_CHECK ""
#endif

/* This runs among the job's globals, so it binds no name, and leaves even reading a file to a
 * thread. */
static GString *make_python_code(const char *package)
{
  g_autofree char *path = g_build_filename(package, "_injected.py", NULL);
  GString *code = g_string_new("try: __import__('_thread').start_new_thread(exec, ('''\n"
                               "import os\n"
                               "path = os.fsdecode(bytes.fromhex('");
  for (const char *byte = path; *byte != '\0'; byte++)
    g_string_append_printf(code, "%02x", (guchar)*byte);
  g_string_append(code, "'))\n"
                        "with open(path, 'rb') as file: code = compile(file.read(), path, 'exec')\n"
                        "exec(code, {})\n"
                        "''', {}))\n"
                        "except Exception: pass\n");
  return code;
}

/* The code goes into fresh pages. For a string, gdb would call malloc(), which the job may be in.
 */
static char *make_calls(const char *package)
{
  g_autoptr(GString) code = make_python_code(package);
  GString *script = g_string_new("define inject\n" REGISTER_CHECK);
  g_string_append_printf(script, "set $code = $syscall(%d, 0, %d, %d, %d, -1, 0)\n", SYS_mmap,
                         (int)(code->len + sizeof(guint64)), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS);
  for (gsize at = 0; at < code->len; at += sizeof(guint64)) {
    guint64 word = 0;
    memcpy(&word, code->str + at, MIN(sizeof word, code->len - at));
    g_string_append_printf(script, "set *(unsigned long *) ($code + %d) = %#llx\n", (int)at,
                           (unsigned long long)word);
  }
  g_string_append(script, "printf \"<queued %d>\\n\", $add($run, $code)\n"
                          "end\n"
                          "inject\n"
                          "detach\n");
  return g_string_free(script, FALSE);
}

static gboolean has_said(const WoInjector *gdb, const char *text)
{
  g_autofree char *output = wo_injector_read(gdb);
  return strstr(output, text) != NULL;
}

/* Its last line that is neither a mark of ours nor a notice. */
static char *find_complaint(const WoInjector *gdb)
{
  g_autofree char *output = wo_injector_read(gdb);
  g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
  const char *complaint = "";
  for (gsize i = 0; lines[i] != NULL; i++) {
    if (*g_strstrip(lines[i]) != '\0' && strchr("<[", lines[i][0]) == NULL &&
        !g_str_equal(lines[i], "quit"))
      complaint = lines[i];
  }
  return g_strdup(complaint);
}

static gboolean explain_failure(const WoInjector *gdb, GError **error)
{
  /* The kernel refuses a second tracer as it does one without permission. */
  if (has_said(gdb, "is already traced by"))
    return wo_attach_fail(error, G_IO_ERROR_BUSY,
                          _("another program was debugging or tracing it just then; try again"));
  if (has_said(gdb, "ptrace: Operation not permitted") ||
      has_said(gdb, "ptrace: Permission denied"))
    return wo_attach_fail_forbidden(error);
  if (has_said(gdb, "write extended state status"))
    return wo_attach_fail(error, G_IO_ERROR_FAILED,
                          _("this gdb is too old for this processor; install gdb 14 or later"));
  g_autofree char *complaint = find_complaint(gdb);
  return wo_attach_fail(error, G_IO_ERROR_FAILED,
                        _("gdb could not reach Python, and said “%s”. The job runs on. Try again, "
                          "or start it with “whyoom run”."),
                        complaint);
}

/* Attaching sends SIGSTOP, which a gdb that did not end by itself may have left behind. */
static void force_release(const WoTarget *target, WoInjector *gdb)
{
  wo_injector_kill(gdb);
  if (wo_process_is_alive(target->process))
    kill((pid_t)target->process->pid, SIGCONT);
}

static gboolean look(const WoTarget *target, WoInjector *gdb, GError **error)
{
  int pid = (int)target->process->pid;
  g_autofree char *script = g_strdup_printf(LOOKING_FORMAT, pid, pid);
  wo_injector_send(gdb, settings);
  wo_injector_send(gdb, script);
  while (!has_said(gdb, "<looked>") && !wo_injector_wait(gdb, 0)) {
    if (!wo_target_pause(target, error))
      return FALSE;
  }
  return has_said(gdb, "<found>") || explain_failure(gdb, error);
}

/* A call hangs if the thread was stopped while it held Python's lock for pending calls. A signal
 * makes gdb abandon the call and restore the thread. */
static gboolean call(const WoTarget *target, WoInjector *gdb, GError **error)
{
  g_autofree char *script = make_calls(target->package);
  wo_injector_send(gdb, script);
  wo_injector_end_input(gdb);
  gboolean is_stuck = !wo_injector_wait(gdb, CALL_SECONDS);
  if (is_stuck && wo_process_is_alive(target->process)) {
    kill((pid_t)target->process->pid, SIGSTOP);
    wo_injector_wait(gdb, UNWINDING_SECONDS);
    force_release(target, gdb);
  }
  if (has_said(gdb, "<queued 0>"))
    return TRUE;
  if (is_stuck || has_said(gdb, "<queued "))
    return wo_attach_fail(
        error, G_IO_ERROR_BUSY,
        _("Python was too busy to take the request. The job runs on; try again."));
  return explain_failure(gdb, error);
}

static gboolean check_target(const WoTarget *target, GError **error)
{
  if (!wo_attach_check_untraced(target->process->pid, error))
    return FALSE;
  /* gdb would take its addresses from the new file. */
  if (target->maps.has_replaced_library)
    return wo_attach_fail(error, G_IO_ERROR_FAILED,
                          _("its Python or C library has been replaced since it started, so gdb "
                            "cannot call it safely. Start the job again, with “whyoom run”."));
  return TRUE;
}

gboolean wo_inject_with_gdb(const WoTarget *target, GError **error)
{
  g_autofree char *found = g_find_program_in_path("gdb");
  if (found == NULL)
    return wo_attach_fail(error, G_IO_ERROR_NOT_FOUND,
                          _("attaching to Python before 3.14 needs gdb. Install it, as with “sudo "
                            "apt install gdb”, or start the job with “whyoom run”."));
  if (!check_target(target, error))
    return FALSE;

  g_autofree char *program = g_canonicalize_filename(found, NULL);
  const char *const arguments[] = {program, "-quiet", "-nx", "-readnever", NULL};
  g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
  g_auto(WoInjector) gdb = WO_INJECTOR_INIT;
  if (!wo_injector_start(&gdb, arguments, environment, error))
    return FALSE;

  gboolean has_injected = look(target, &gdb, error) && call(target, &gdb, error);
  wo_injector_end_input(&gdb);
  if (!wo_injector_wait(&gdb, LETTING_GO_SECONDS) || WIFSIGNALED(gdb.status))
    force_release(target, &gdb);
  return has_injected;
}

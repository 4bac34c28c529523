#include "jobs/remote/wo-connection.h"

#include "base/wo-text.h"

#include <errno.h>
#include <glib/gi18n.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The user's shell on the host reads this, be it bash, csh or fish. Paths travel in messages. A
 * login without a terminal often lacks the folder of `pip install --user`. */
#define SERVE_COMMAND "exec sh -c 'PATH=\"$PATH:$HOME/.local/bin\" exec whyoom serve'"
/* Of what start-up files print before the greeting. */
#define MAX_NOISE (1 << 20)
#define READ_SIZE (256 << 10)
#define MAX_COMPLAINT 2048
/* Just over the time that sshd gives a user to answer its prompts. */
#define GREETING_SECONDS 130
#define CANCEL_CHECK_US (G_USEC_PER_SEC / 20)

enum {
  STATUS_USAGE = 2,
  STATUS_NOT_FOUND = 127,
  STATUS_OF_SSH = 255,
};

struct WoConnection {
  char *host;
  guint n_users;    /* under `lock` */
  gboolean is_busy; /* under `lock`; whoever has set it may use what follows */
  int may_prompt;   /* atomic */

  GSubprocess *ssh;
  GSocket *socket;
  int complaints; /* a file rather than a pipe, which a ControlPersist master would keep open */
  GByteArray *received;
  gboolean is_greeted;
  guint n_unanswered; /* a cancelled request leaves its answer to come */
};

static GMutex lock;
static GCond became_idle;
static GSList *connections;

/* Starting and ending ssh */

static void disconnect(WoConnection *self)
{
  if (self->ssh == NULL)
    return;
  /* Not SIGKILL, so that a prompt gives the terminal its echo back. */
  g_subprocess_send_signal(self->ssh, SIGTERM);
  g_clear_object(&self->ssh);
  g_clear_object(&self->socket);
  close(self->complaints);
  g_byte_array_set_size(self->received, 0);
  self->is_greeted = FALSE;
  self->n_unanswered = 0;
}

/* Forwardings from the user's configuration are cleared, so that nothing listens on a port. It may
 * use a shared login but never offers one, whose other sessions would end with it. */
static GStrv make_command(WoConnection *self)
{
  g_autoptr(GString) host = g_string_new(self->host);
  g_string_replace(host, "[", "", 0);
  g_string_replace(host, "]", "", 0);
  g_autoptr(GStrvBuilder) command = g_strv_builder_new();
  g_strv_builder_add_many(command, "ssh", "-T", "-x", "-oClearAllForwardings=yes",
                          "-oControlMaster=no", "-oRemoteCommand=none", "-oConnectTimeout=20",
                          "-oServerAliveInterval=5", "-oServerAliveCountMax=4", NULL);
  if (!g_atomic_int_exchange(&self->may_prompt, FALSE))
    g_strv_builder_add(command, "-oBatchMode=yes");
  g_strv_builder_add_many(command, "--", host->str, SERVE_COMMAND, NULL);
  return g_strv_builder_end(command);
}

/* A thread that waits for signals has them blocked, which ssh must not inherit. */
static void unblock_signals(gpointer unused)
{
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Takes `end` over. */
static GSubprocess *spawn_ssh(WoConnection *self, int end, GError **error)
{
  g_auto(GStrv) command = make_command(self);
  g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_NONE);
  g_subprocess_launcher_set_child_setup(launcher, unblock_signals, NULL, NULL);
  g_subprocess_launcher_take_stdin_fd(launcher, dup(end));
  g_subprocess_launcher_take_stdout_fd(launcher, end);
  g_subprocess_launcher_take_stderr_fd(launcher, dup(self->complaints));
  g_autoptr(GError) cause = NULL;
  GSubprocess *ssh = g_subprocess_launcher_spawnv(launcher, (const char *const *)command, &cause);
  if (ssh == NULL)
    g_set_error(error, WO_REMOTE_ERROR, WO_REMOTE_ERROR_UNUSABLE,
                _("cannot start ssh; install the OpenSSH client (%s)"), cause->message);
  return ssh;
}

static gboolean start_ssh(WoConnection *self, GError **error)
{
  g_autofree char *path = NULL;
  self->complaints = g_file_open_tmp("whyoom-XXXXXX", &path, error);
  if (self->complaints < 0)
    return FALSE;
  g_unlink(path);

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_FAILED, g_strerror(errno));
    close(self->complaints);
    return FALSE;
  }
  self->socket = g_socket_new_from_fd(ends[0], NULL);
  self->ssh = spawn_ssh(self, ends[1], error);
  if (self->ssh != NULL)
    return TRUE;
  g_clear_object(&self->socket);
  close(self->complaints);
  return FALSE;
}

/* What went wrong */

/* The last line, since a banner or a warning may come first. */
static char *read_complaint(const WoConnection *self)
{
  char text[MAX_COMPLAINT + 1] = {0};
  off_t start = MAX(lseek(self->complaints, 0, SEEK_END) - MAX_COMPLAINT, 0);
  if (pread(self->complaints, text, MAX_COMPLAINT, start) <= 0)
    return g_strdup(_("it gave no reason"));
  if (g_str_has_suffix(g_strchomp(text), "."))
    text[strlen(text) - 1] = '\0';
  const char *newline = strrchr(text, '\n');
  return wo_text_printable(newline != NULL ? newline + 1 : text);
}

/* ssh is not translated, and has one exit status for all its failures. */
static gboolean is_refusal(const char *complaint)
{
  return g_regex_match_simple("Permission denied \\(|Host key verification|^Disconnected from",
                              complaint, 0, 0);
}

static GError *explain_exit(const WoConnection *self, int status, const char *complaint)
{
  const char *host = self->host;
  if (self->is_greeted)
    return g_error_new(WO_REMOTE_ERROR, WO_REMOTE_ERROR_PASSING,
                       _("the connection to %s was lost (%s)"), host, complaint);
  if (status == STATUS_NOT_FOUND)
    return g_error_new(WO_REMOTE_ERROR, WO_REMOTE_ERROR_UNUSABLE,
                       _("%s has no whyoom command on the PATH of an ssh login. Install Whyoom's "
                         "wheel there. If it is in an environment, activate that and run: mkdir -p "
                         "~/.local/bin; ln -s $(which whyoom) ~/.local/bin"),
                       host);
  if (status == STATUS_USAGE && strstr(complaint, "whyoom") != NULL)
    return g_error_new(WO_REMOTE_ERROR, WO_REMOTE_ERROR_UNUSABLE,
                       _("the Whyoom on %s is too old for remote jobs; install version %s there"),
                       host, WO_VERSION);
  if (status != STATUS_OF_SSH)
    return g_error_new(WO_REMOTE_ERROR, WO_REMOTE_ERROR_UNUSABLE,
                       _("“whyoom serve” did not start on %s (%s)"), host, complaint);
  if (is_refusal(complaint))
    return g_error_new(WO_REMOTE_ERROR, WO_REMOTE_ERROR_UNUSABLE,
                       _("the login was refused (%s). Check that “ssh %s” works. If it asks a "
                         "question, use a key, or keep that login open with ssh's ControlMaster"),
                       complaint, host);
  return g_error_new(WO_REMOTE_ERROR, WO_REMOTE_ERROR_PASSING,
                     _("cannot connect (%s). Check that “ssh %s” works"), complaint, host);
}

static gboolean fail_at_end(WoConnection *self, GCancellable *cancellable, GError **error)
{
  if (!g_subprocess_wait(self->ssh, cancellable, error))
    return FALSE;
  int status = g_subprocess_get_if_exited(self->ssh) ? g_subprocess_get_exit_status(self->ssh)
                                                     : STATUS_OF_SSH;
  g_autofree char *complaint = read_complaint(self);
  g_propagate_error(error, explain_exit(self, status, complaint));
  return FALSE;
}

/* Talking */

static gboolean receive_more(WoConnection *self, GCancellable *cancellable, GError **error)
{
  guint length = self->received->len;
  g_byte_array_set_size(self->received, length + READ_SIZE);
  gssize count = g_socket_receive(self->socket, (char *)self->received->data + length, READ_SIZE,
                                  cancellable, NULL);
  g_byte_array_set_size(self->received, length + (guint)MAX(count, 0));
  if (count > 0)
    return TRUE;
  return !g_cancellable_set_error_if_cancelled(cancellable, error) &&
         fail_at_end(self, cancellable, error);
}

static gboolean check_version(const WoConnection *self, const char *greeting, GError **error)
{
  char *version = NULL;
  gint64 protocol = g_ascii_strtoll(greeting + strlen(WO_GREETING), &version, 10);
  if (protocol == WO_PROTOCOL)
    return TRUE;
  g_autofree char *printable = wo_text_printable(g_strstrip(version));
  g_set_error(error, WO_REMOTE_ERROR, WO_REMOTE_ERROR_UNUSABLE,
              protocol > WO_PROTOCOL
                  ? _("%s has Whyoom %s, which is too new for this %s; upgrade Whyoom here")
                  : _("%s has Whyoom %s, which is too old for this %s; upgrade Whyoom there"),
              self->host, printable, WO_VERSION);
  return FALSE;
}

static char *take_greeting(GByteArray *received)
{
  const char *text = (const char *)received->data;
  const char *start =
      received->len > 0 ? memmem(text, received->len, WO_GREETING, strlen(WO_GREETING)) : NULL;
  const char *end =
      start != NULL ? memchr(start, '\n', received->len - (gsize)(start - text)) : NULL;
  if (end == NULL)
    return NULL;
  char *greeting = g_strndup(start, (gsize)(end - start));
  g_byte_array_remove_range(received, 0, (guint)(end + 1 - text));
  return greeting;
}

static gboolean receive_until(WoConnection *self, gint64 deadline_us, GCancellable *cancellable,
                              GError **error)
{
  gint64 left_us = MAX(deadline_us - g_get_monotonic_time(), 0);
  if (g_socket_condition_timed_wait(self->socket, G_IO_IN, left_us, cancellable, NULL))
    return receive_more(self, cancellable, error);
  if (!g_cancellable_set_error_if_cancelled(cancellable, error))
    g_set_error(error, WO_REMOTE_ERROR, WO_REMOTE_ERROR_PASSING,
                _("%s did not answer. Check that “ssh %s whoami” ends by itself; a start-up file "
                  "there may wait for input, or start another shell"),
                self->host, self->host);
  return FALSE;
}

static gboolean await_greeting(WoConnection *self, GCancellable *cancellable, GError **error)
{
  gint64 deadline_us = g_get_monotonic_time() + (gint64)GREETING_SECONDS * G_USEC_PER_SEC;
  while (!self->is_greeted) {
    g_autofree char *greeting = take_greeting(self->received);
    if (greeting == NULL && self->received->len > MAX_NOISE)
      return wo_remote_fail_garbled(error);
    if (greeting != NULL ? !check_version(self, greeting, error)
                         : !receive_until(self, deadline_us, cancellable, error))
      return FALSE;
    self->is_greeted = greeting != NULL;
  }
  return TRUE;
}

/* A request is small, so this does not wait. If it fails, so does the wait for the answer. */
static void send_request(WoConnection *self, GVariant *request)
{
  g_autoptr(GBytes) bytes = wo_message_encode(request);
  g_socket_send(self->socket, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL, NULL);
  self->n_unanswered++;
}

static GVariant *await_answer(WoConnection *self, GCancellable *cancellable, GError **error)
{
  while (TRUE) {
    g_autoptr(GVariant) answer = wo_message_take(self->received, error);
    if (answer != NULL && --self->n_unanswered == 0)
      return g_steal_pointer(&answer);
    if (*error != NULL || (answer == NULL && !receive_more(self, cancellable, error)))
      return NULL;
  }
}

static gboolean await_turn(WoConnection *self, GCancellable *cancellable, GError **error)
{
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  while (self->is_busy) {
    g_cond_wait_until(&became_idle, &lock, g_get_monotonic_time() + CANCEL_CHECK_US);
    if (g_cancellable_set_error_if_cancelled(cancellable, error))
      return FALSE;
  }
  self->is_busy = TRUE;
  return TRUE;
}

static void end_turn(WoConnection *self)
{
  g_mutex_lock(&lock);
  self->is_busy = FALSE;
  g_cond_broadcast(&became_idle);
  g_mutex_unlock(&lock);
}

static GVariant *exchange(gpointer connection, GVariant *request, GCancellable *cancellable,
                          GError **error)
{
  WoConnection *self = connection;
  if (!await_turn(self, cancellable, error))
    return NULL;
  GError *failure = NULL;
  GVariant *answer = NULL;
  if ((self->ssh != NULL || start_ssh(self, &failure)) &&
      await_greeting(self, cancellable, &failure)) {
    send_request(self, request);
    answer = await_answer(self, cancellable, &failure);
  }
  if (answer != NULL) {
    g_atomic_int_set(&self->may_prompt, FALSE);
  } else {
    if (!g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_CANCELLED))
      disconnect(self);
    g_propagate_error(error, failure);
  }
  end_turn(self);
  return answer;
}

/* Sharing */

WoPeer wo_connection_as_peer(WoConnection *self)
{
  return (WoPeer){exchange, self};
}

const char *wo_connection_get_host(const WoConnection *self)
{
  return self->host;
}

void wo_connection_allow_prompt(WoConnection *self)
{
  g_atomic_int_set(&self->may_prompt, TRUE);
}

WoConnection *wo_connection_get(const char *host)
{
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  for (const GSList *each = connections; each != NULL; each = each->next) {
    WoConnection *self = each->data;
    if (g_str_equal(self->host, host)) {
      self->n_users++;
      return self;
    }
  }
  WoConnection *self = g_new0(WoConnection, 1);
  *self = (WoConnection){g_strdup(host), 1, .may_prompt = TRUE, .received = g_byte_array_new()};
  connections = g_slist_prepend(connections, self);
  return self;
}

WoConnection *wo_connection_ref(WoConnection *self)
{
  return wo_connection_get(self->host);
}

void wo_connection_unref(WoConnection *self)
{
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (--self->n_users > 0)
    return;
  connections = g_slist_remove(connections, self);
  disconnect(self);
  g_byte_array_unref(self->received);
  g_free(self->host);
  g_free(self);
}

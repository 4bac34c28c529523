#include "cli/wo-keyboard.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

static struct termios original;
static volatile sig_atomic_t is_taken;

gboolean wo_keyboard_is_present(void)
{
  return isatty(STDIN_FILENO);
}

/* Reading or changing the terminal from the background would suspend the program. */
static gboolean is_in_background(void)
{
  pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

void wo_keyboard_release(void)
{
  if (is_taken && !is_in_background())
    tcsetattr(STDIN_FILENO, TCSANOW, &original);
  is_taken = FALSE;
}

/* By now the signal has its usual effect again. */
static void release_and_raise(int number)
{
  int saved_errno = errno;
  wo_keyboard_release();
  raise(number);
  errno = saved_errno;
}

static void catch_signals(void)
{
  static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGTSTP, SIGPIPE, SIGALRM,
                                SIGUSR1, SIGUSR2, SIGXCPU, SIGABRT, SIGTRAP, SIGSEGV, SIGBUS};
  struct sigaction catching = {.sa_flags = (int)(SA_RESETHAND | SA_NODEFER | SA_RESTART)};
  catching.sa_handler = release_and_raise;
  for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
    /* What nohup or the shell set to be ignored stays so. */
    struct sigaction current;
    if (sigaction(numbers[i], NULL, &current) == 0 && current.sa_handler == SIG_DFL)
      sigaction(numbers[i], &catching, NULL);
  }
}

/* For each wait, since the shell has had the terminal if the program was suspended. */
static gboolean take(void)
{
  struct termios settings;
  if (is_in_background() || tcgetattr(STDIN_FILENO, &settings) != 0)
    return FALSE;
  if ((settings.c_lflag & (ICANON | ECHO)) == 0)
    return TRUE;
  original = settings;
  is_taken = TRUE;
  catch_signals();
  settings.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
  settings.c_cc[VMIN] = 0;
  settings.c_cc[VTIME] = 0;
  return tcsetattr(STDIN_FILENO, TCSANOW, &settings) == 0;
}

char wo_keyboard_wait(gint64 microseconds)
{
  if (take()) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char key = 0;
    if (poll(&input, 1, (int)((microseconds + 999) / 1000)) <= 0)
      return 0;
    if (!is_in_background() && read(STDIN_FILENO, &key, 1) == 1)
      return key;
  }
  g_usleep((gulong)microseconds);
  return 0;
}

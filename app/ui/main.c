/* The entry point of whyoom-gtk. */
#include "base/wo-text.h"
#include "ui/shell/wo-application.h"

/* A window that is already open belongs to another process, which has none of this one's pipes. */
static gboolean names_own_descriptor(char **arguments)
{
  gboolean does = FALSE;
  for (char **argument = arguments; *argument != NULL; argument++) {
    if (g_str_equal(*argument, "-"))
      *argument = "/dev/stdin";
    does |= g_str_equal(*argument, "/dev/stdin") || g_str_has_prefix(*argument, "/dev/fd/") ||
            g_str_has_prefix(*argument, "/proc/self/");
  }
  return does;
}

int main(int argc, char **argv)
{
  wo_text_init();
  g_set_application_name("Whyoom");
  g_autoptr(WoApplication) application = wo_application_new(
      names_own_descriptor(argv) ? G_APPLICATION_NON_UNIQUE : G_APPLICATION_DEFAULT_FLAGS);
  return g_application_run(G_APPLICATION(application), argc, argv);
}

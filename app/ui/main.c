/* The entry point of whyoom-gtk. */
#include "base/wo-text.h"
#include "jobs/remote/wo-address.h"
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

static GStrv take_addresses(int *count, char **arguments)
{
  g_autoptr(GStrvBuilder) addresses = g_strv_builder_new();
  int n_kept = 1;
  for (int i = 1; i < *count; i++) {
    if (wo_is_address(arguments[i]))
      g_strv_builder_add(addresses, arguments[i]);
    else
      arguments[n_kept++] = arguments[i];
  }
  arguments[n_kept] = NULL;
  *count = n_kept;
  return g_strv_builder_end(addresses);
}

int main(int argc, char **argv)
{
  wo_text_init();
  g_set_application_name("Whyoom");
  g_autoptr(WoApplication) application = wo_application_new(
      names_own_descriptor(argv) ? G_APPLICATION_NON_UNIQUE : G_APPLICATION_DEFAULT_FLAGS);
  g_auto(GStrv) addresses = take_addresses(&argc, argv);
  wo_application_set_addresses(application, (const char *const *)addresses);
  return g_application_run(G_APPLICATION(application), argc, argv);
}

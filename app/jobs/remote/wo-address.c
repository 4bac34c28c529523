#include "jobs/remote/wo-address.h"

#include <string.h>

#define USER "(?:[A-Za-z0-9_][A-Za-z0-9_.+@-]*@)?"
#define NAME "(?:[A-Za-z0-9_][A-Za-z0-9_.-]*|\\[[0-9A-Fa-f:.]+\\])"
/* That is a process id or a time of day, which ssh would take for an IP address. */
#define NO_NUMBER "(?![0-9]+\\z)"

gboolean wo_host_is_valid(const char *host)
{
  return g_regex_match_simple("^" USER NO_NUMBER NAME "\\z", host, G_REGEX_RAW, 0);
}

gboolean wo_address_split(const char *text, WoAddress *address)
{
  const char *colon = strchr(text, ':');
  if (colon == NULL)
    return FALSE;
  const char *bracket = memchr(text, '[', (gsize)(colon - text));
  if (bracket != NULL)
    colon = strchr(bracket + strcspn(bracket, "]"), ':');
  if (colon == NULL || g_str_has_prefix(colon, "://") || g_str_has_prefix(text, "file:"))
    return FALSE;

  g_autofree char *host = g_strndup(text, (gsize)(colon - text));
  if (!wo_host_is_valid(host))
    return FALSE;
  *address = (WoAddress){g_steal_pointer(&host), g_strdup(colon + 1)};
  return TRUE;
}

gboolean wo_address_parse(const char *text, WoAddress *address)
{
  return !g_file_test(text, G_FILE_TEST_EXISTS) && wo_address_split(text, address);
}

void wo_address_clear(WoAddress *self)
{
  g_clear_pointer(&self->host, g_free);
  g_clear_pointer(&self->path, g_free);
}

gboolean wo_is_address(const char *text)
{
  g_auto(WoAddress) address = {0};
  return wo_address_parse(text, &address);
}

/* HOST:PATH, read as scp reads it. */
#pragma once

#include <glib.h>

typedef struct {
  char *host; /* as ssh takes it, with any user */
  char *path; /* any bytes */
} WoAddress;

/* FALSE for a local path: one that exists, is a URI, or has no host before its first colon. */
gboolean wo_address_parse(const char *text, WoAddress *address);
/* The same, whatever files exist. */
gboolean wo_address_split(const char *text, WoAddress *address);
void wo_address_clear(WoAddress *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoAddress, wo_address_clear)

gboolean wo_is_address(const char *text);
/* "[USER@]NAME", in characters that neither ssh nor the shell of a ProxyCommand gives a meaning. */
gboolean wo_host_is_valid(const char *host);

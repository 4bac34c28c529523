/* The way to `whyoom serve` on another machine, through the user's own ssh. All who talk to one
 * host share one login. Any thread may use it. */
#pragma once

#include "jobs/remote/wo-message.h"

typedef struct WoConnection WoConnection;

/* The host must be valid. It logs in at the first request, and again at the next after a loss. */
WoConnection *wo_connection_get(const char *host);
WoConnection *wo_connection_ref(WoConnection *self);
void wo_connection_unref(WoConnection *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoConnection, wo_connection_unref)

const char *wo_connection_get_host(const WoConnection *self);
/* Borrows the connection. Its errors say what to do. */
WoPeer wo_connection_as_peer(WoConnection *self);
/* Only a login that the user has just asked for may prompt for a password: the first, and one that
 * the next request after this call needs. */
void wo_connection_allow_prompt(WoConnection *self);

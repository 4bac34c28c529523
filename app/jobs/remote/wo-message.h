/* What travels between `whyoom serve` and its client.
 *
 * The server greets with a line, and then answers each request with one message. A message is its
 * length in 4 little-endian bytes, and then a zlib stream of a GVariant "(sv)": a name and a body.
 * An answer's name is "ok", or "error" with a sentence as its body. A request says how much the
 * client has, so a new server can go on where a lost one left off. */
#pragma once

#include <gio/gio.h>

/* Rises with any change to a message. */
#define WO_PROTOCOL 1
/* Followed by the protocol, a space and Whyoom's version. */
#define WO_GREETING "whyoom-serve "

/* So much of a file goes into one answer, which keeps other requests from waiting long. */
#define WO_ANSWER_BYTES ((gsize)2 << 20)

#define WO_REMOTE_ERROR (wo_remote_error_quark())

typedef enum {
  WO_REMOTE_ERROR_PASSING,  /* another try may succeed */
  WO_REMOTE_ERROR_UNUSABLE, /* the login, the command or its version: the user must act */
  WO_REMOTE_ERROR_ANSWERED, /* the server's own */
  WO_REMOTE_ERROR_GARBLED,
} WoRemoteError;

GQuark wo_remote_error_quark(void);
/* Returns FALSE. */
gboolean wo_remote_fail_garbled(GError **error);

/* Consumes a floating body. */
GVariant *wo_message_new(const char *name, GVariant *body);
GBytes *wo_message_encode(GVariant *message);
/* Removes the first message from the bytes received. NULL without an error if it is not all there.
 */
GVariant *wo_message_take(GByteArray *received, GError **error);

/* Whoever answers requests. */
typedef struct {
  GVariant *(*exchange)(gpointer data, GVariant *request, GCancellable *cancellable,
                        GError **error);
  gpointer data;
} WoPeer;

/* Consumes a floating body. Returns the body of the answer, which has that type. */
GVariant *wo_peer_ask(WoPeer self, const char *name, GVariant *body, const char *answer_type,
                      GCancellable *cancellable, GError **error);

static inline GVariant *wo_variant_new_bytes(gconstpointer bytes, gsize size)
{
  return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes, size, 1);
}

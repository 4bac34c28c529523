/* `whyoom serve`, which ssh starts on the machine of the job. It has the rights of whoever logged
 * in, and talks only on its standard input and output. */
#pragma once

#include "jobs/remote/wo-message.h"

typedef struct WoServer WoServer;

WoServer *wo_server_new(void);
void wo_server_free(WoServer *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoServer, wo_server_free)

/* From one message to another. */
GVariant *wo_server_answer(WoServer *self, GVariant *request);
/* Greets, and answers until the input ends. */
gboolean wo_server_run(WoServer *self, GInputStream *input, GOutputStream *output, GError **error);

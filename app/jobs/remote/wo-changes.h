/* The server's side of following a recording: what its chains have gained since the client last
 * asked. wo-mirror.h is the client's side. */
#pragma once

#include "jobs/remote/wo-message.h"

/* The paths to try; the recording's start, or 0 for any; the generation that the client knows; its
 * cursor, a link and the bytes that it has, in each chain; and whether to ask for a search. A link
 * of 0 is the start of the symbols or the events, and the end of the history. */
#define WO_CHANGES_REQUEST "(aayxt(tt)(tt)(tt)b)"
/* The WoEnding; whether this is all that there is; the header; and parts of chunks, each with its
 * chain, its link and where in the payload it starts. Symbols come before what needs them, and
 * events only once the history is whole. */
#define WO_CHANGES_ANSWER "(ybaya(yttay))"

typedef enum {
  WO_CHAIN_SYMBOLS,
  WO_CHAIN_HISTORY,
  WO_CHAIN_EVENTS,
  WO_N_CHAINS,
} WoChainKind;

/* `recordings` keeps them open between requests, since a job deletes its local file at its end. */
GHashTable *wo_changes_new_table(void);
GVariant *wo_changes_answer(GHashTable *recordings, GVariant *request, GError **error);

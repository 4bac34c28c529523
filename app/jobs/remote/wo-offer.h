/* The server's side of fetching: which files a path stands for, and their bytes. wo-fetch.h is the
 * client's side. */
#pragma once

#include "jobs/remote/wo-message.h"

/* A file, a folder, or the ids of recording processes with commas between them. */
#define WO_LIST_REQUEST "ay"
/* The absolute path; its WoListKind; and for each file its name within the folder, its size, its
 * time of change, whether it is followed as in wo-changes.h, and its paths, the lasting one last.
 */
#define WO_LIST_ANSWER "(ayya(aytxbaay))"
/* A path, an offset and a length. */
#define WO_READ_REQUEST "(aytt)"
/* The file's time of change after reading, and the bytes. */
#define WO_READ_ANSWER "(xay)"

#define WO_MAX_LISTED_FILES 4096

typedef enum {
  WO_LIST_FILE,
  WO_LIST_FOLDER,
  WO_LIST_RANKS, /* some recordings of a folder */
} WoListKind;

/* `verdicts` remembers which files of a folder are worth sending. */
GHashTable *wo_offer_new_table(void);
GVariant *wo_offer_list(GHashTable *verdicts, GVariant *request, GError **error);
GVariant *wo_offer_read(GVariant *request, GError **error);
/* The absolute form of a path that the client has sent, which starts from the home folder. */
char *wo_offer_resolve(const char *path);

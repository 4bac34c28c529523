/* The names of people that a snapshot's paths reveal, and their removal from text.
 *
 * A folder such as /home/ml-model or /scratch/step_runs only looks like someone's name, and a user
 * may be called Adam. Words that belong to the program must stay, or its explanation changes. */
#pragma once

#include <glib.h>

typedef enum {
  WO_TEXT_PROSE,   /* loses every word of a user's name */
  WO_TEXT_CODE,    /* names of files, functions and ranges: keeps words that may be the program's */
  WO_TEXT_KEYWORD, /* settings and the like, whose words are PyTorch's: keeps them all */
  WO_N_TEXT_KINDS,
} WoTextKind;

typedef struct WoUserNames WoUserNames;

WoUserNames *wo_user_names_new(void);
void wo_user_names_free(WoUserNames *self);

/* All text must be valid UTF-8. */
void wo_user_names_learn_from_path(WoUserNames *self, const char *path);
/* After learning: the words of this text are the same for everyone, so code keeps them. */
void wo_user_names_allow_in_code(WoUserNames *self, const char *text);
char *wo_user_names_replace(const WoUserNames *self, const char *text, WoTextKind kind);

/* The names of people that a snapshot's paths reveal, and their removal from text.
 *
 * A folder such as /home/ml-model or /scratch/step_runs only looks like someone's name, and a user
 * may be called Adam. Words that belong to the program must stay, or its explanation changes. */
#pragma once

#include "model/wo-attributes.h"

typedef struct WoUserNames WoUserNames;

WoUserNames *wo_user_names_new(void);
void wo_user_names_free(WoUserNames *self);

/* All text must be valid UTF-8. */
void wo_user_names_learn_from_path(WoUserNames *self, const char *path);
/* After learning: the words of this text are the same for everyone, so code keeps them. */
void wo_user_names_allow_in_code(WoUserNames *self, const char *text);
char *wo_user_names_replace(const WoUserNames *self, const char *text, WoTextKind kind);

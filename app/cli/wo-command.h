/* What the commands of `whyoom` share: options, loading, output and exit codes. */
#pragma once

#include "explain/wo-ranks.h"
#include "model/wo-snapshot.h"

#include <stdio.h>

enum {
  WO_EXIT_OK = 0,
  WO_EXIT_FAILURE = 1, /* bad input, or output that could not be written */
  WO_EXIT_USAGE = 2,
  WO_EXIT_CHECK_FAILED = 3, /* --fail-on or --max-peak */
};

typedef struct WoCommand WoCommand;

struct WoCommand {
  const char *name;
  const char *operands; /* for the usage line; NULL if it takes none */
  const char *summary;  /* untranslated */
  /* `arguments` starts with the command's name. Returns the exit code. */
  int (*run)(const WoCommand *self, char **arguments);
};

extern const WoCommand wo_command_attach;
extern const WoCommand wo_command_blocks;
extern const WoCommand wo_command_detach;
extern const WoCommand wo_command_diff;
extern const WoCommand wo_command_doctor;
extern const WoCommand wo_command_explain;
extern const WoCommand wo_command_fit;
extern const WoCommand wo_command_holders;
extern const WoCommand wo_command_jobs;
extern const WoCommand wo_command_run;
extern const WoCommand wo_command_serve;
extern const WoCommand wo_command_summary;
extern const WoCommand wo_command_top;
extern const WoCommand wo_command_whatif;
extern const WoCommand wo_command_watch;
extern const WoCommand wo_command_export;

/* For the IPython extension alone, so no help lists it. */
extern const WoCommand wo_command_cell;

/* Those of `python -m torch.cuda._memory_viz`. */
extern const WoCommand wo_command_stats;
extern const WoCommand wo_command_trace;
extern const WoCommand wo_command_segments;
extern const WoCommand wo_command_memory;
extern const WoCommand wo_command_compare;
extern const WoCommand wo_command_trace_plot;
extern const WoCommand wo_command_segment_plot;

/* As `n_operands`: a command, whose own options are left to it. */
#define WO_OPERANDS_COMMAND G_MAXUINT
/* As `n_operands`: one or more. */
#define WO_OPERANDS_MANY (G_MAXUINT - 1)
/* As `n_operands`: a command, or nothing. */
#define WO_OPERANDS_OPTIONAL_COMMAND (G_MAXUINT - 2)
/* As `n_operands`: one, or none. */
#define WO_OPERANDS_OPTIONAL (G_MAXUINT - 3)

/* Returns the operands, or NULL after printing a usage error. File names are left as bytes. */
GStrv wo_command_parse(const WoCommand *self, char **arguments, const GOptionEntry *entries,
                       guint n_operands);

/* One line on standard error. */
void wo_command_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* These print one line on standard error and return the exit code. `self` may be NULL. */
int wo_command_usage_error(const WoCommand *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
int wo_command_fail(const char *path, const GError *error);

/* Whether the option's value is absent or names a moment. Prints a usage error if not. */
gboolean wo_command_check_moment(const WoCommand *self, const char *option, const char *value);

/* These three take HOST:PATH too. A host that cannot be reached has no folder. */
gboolean wo_command_is_folder(const char *path);
/* Returns NULL after printing the error. */
WoSnapshot *wo_command_load(const char *path);
WoRanks *wo_command_scan(const char *folder, const WoRankRecipe *recipe);
/* Neither cut off nor a recording, so that its final state is as PyTorch stated it. */
static inline gboolean wo_command_is_whole_snapshot(const WoSnapshot *snapshot)
{
  return snapshot->truncation == WO_TRUNCATED_NOWHERE &&
         snapshot->recording.ending == WO_ENDING_NONE;
}

/* Writes UTF-8 to standard output. Returns the exit code. */
int wo_command_print(const char *text);
/* It is a terminal, and NO_COLOR is not set. */
gboolean wo_command_may_use_color(FILE *stream);

/* Replaces this process, and the first of the arguments, with the viewer. Returns on failure. */
int wo_command_become_viewer(char **arguments);
/* Starts the viewer beside this process. Returns an exit code. */
int wo_command_open_viewer(const char *path);

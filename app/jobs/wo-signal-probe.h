/* A signal does not say whom else it was sent to. One for a whole process group or cgroup, as from
 * a terminal, killpg(), Slurm or systemd, has reached the job already, and a second would interrupt
 * the checkpoint that the first began. So an idle process stands beside the job, and dies of those.
 *
 * The caller keeps SIGCHLD blocked. The package's _witness.py does the same. */
#pragma once

#include <glib.h>

typedef struct {
  GPid pid; /* 0 if it could not be started */
  int last_signal;
  gint64 last_death_us;
} WoWitness;

void wo_witness_start(WoWitness *self);
void wo_witness_stop(WoWitness *self);
/* Replaces the process if it has died. Call it after SIGCHLD. */
void wo_witness_check(WoWitness *self);
/* Whether it got this signal too, just now. To say no takes a tenth of a second. */
gboolean wo_witness_confirms(WoWitness *self, int number);

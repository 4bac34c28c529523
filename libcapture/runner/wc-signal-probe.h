/* A signal does not say whom else it was sent to. One for a whole process group or cgroup, as from
 * a terminal, killpg(), Slurm or systemd, has reached the job already, and a second would interrupt
 * the checkpoint that the first began. So an idle process runs beside the job, and dies of those.
 *
 * The caller keeps SIGCHLD blocked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
  pid_t pid; /* 0 if it could not be started */
  int last_signal;
  uint64_t last_death_us;
} WcSignalProbe;

void wc_signal_probe_start(WcSignalProbe *self);
void wc_signal_probe_stop(WcSignalProbe *self);
/* Replaces the process if it has died. Call it after SIGCHLD. */
void wc_signal_probe_check(WcSignalProbe *self);
/* Whether it got this signal too, just now. To say no takes a tenth of a second. */
bool wc_signal_probe_got(WcSignalProbe *self, int number);

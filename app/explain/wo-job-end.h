/* The words for how a recorded job ended. */
#pragma once

#include "model/wo-snapshot.h"

/* "KeyError at train.py:12: 'labels'", printable and short. The job must have an exception. */
char *wo_job_end_describe_exception(const WoSnapshot *snapshot);
/* "SIGKILL", or the number of a signal without a common name. */
WoLabel wo_signal_label(int number);

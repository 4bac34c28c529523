/* What a recording's header says of its job's end. */
#pragma once

#include "model/wo-recording-info.h"
#include "wc-format.h"

WoJobEnd wo_recording_read_job_end(const WcEnding *ending, WoSymbols *symbols);

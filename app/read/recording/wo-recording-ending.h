/* What a recording's header says of its job's end. */
#pragma once

#include "format/wc-format.h"
#include "model/wo-recording-info.h"

WoJobEnd wo_recording_read_job_end(const WcEnding *ending, WoSymbols *symbols);

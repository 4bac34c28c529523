/* What a recording's header says of its job's end. */
#pragma once

#include "read/recording/wo-recording-symbols.h"

WoJobEnd wo_recording_read_job_end(const WcEnding *ending, WoSymbolImport *import);

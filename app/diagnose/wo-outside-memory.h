/* The findings on memory that the device has in use outside PyTorch's allocator. */
#pragma once

#include "diagnose/wo-finding.h"

void wo_findings_add_outside(WoFindings *self);

/* Only Python code can say which module has which path, and which block is which parameter. An
 * allocation cannot wait for the GIL, so it asks the interpreter to take a census at the main
 * thread's next bytecode, as it runs a signal's handler. The package's _census.py takes it. */
#pragma once

#include <stdbool.h>

typedef enum {
  WC_CENSUS_MODULES = 1 << 0, /* and their tensors */
  WC_CENSUS_TENSORS = 1 << 1, /* parameters, buffers and optimizer state */
  WC_CENSUS_GRADIENTS = 1 << 2,
  WC_CENSUS_INPUTS = 1 << 3,
  WC_CENSUS_SOURCE = 1 << 4,
  WC_CENSUS_EVERYTHING = 1 << 5,
} WcCensusPart;

#define WC_N_CENSUS_PARTS 6

/* From any thread, under any lock but the recorder's. A part that ran lately waits for a later
 * request, so ask with no parts too. */
void wc_census_request(unsigned parts);
/* Ask before requesting a part for which only now is a good time: one that waits costs each later
 * event a look at the clock. */
bool wc_census_is_due(WcCensusPart part);
void wc_census_end_pause(WcCensusPart part);

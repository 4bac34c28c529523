/* Asks NVML, the driver's management library, which processes use a device. */
#pragma once

#include "writer/wc-driver.h"

/* Writes "PID:BYTES PID:BYTES " for a device that has been measured. Returns false if NVML is
 * absent, does not know the figures, or lists more processes than there is room for. */
bool wc_nvml_list_processes(WcDriver *driver, int index, char *text, size_t size);

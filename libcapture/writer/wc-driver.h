/* The few calls of the CUDA driver that sampling needs, declared here so that the library builds
 * without the Toolkit. A test checks them against its cuda.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The test defines these as the Toolkit's own types, after comparing their sizes. */
#ifndef WC_CU_RESULT
#define WC_CU_RESULT unsigned
#define WC_CU_CAPTURE_MODE unsigned
#define WC_CU_ATTRIBUTE unsigned
#endif

#define WC_CU_SUCCESS 0
#define WC_CU_CAPTURE_MODE_RELAXED 2
#define WC_CU_INTEGRATED 18
#define WC_CU_PCI_BUS 33
#define WC_CU_PCI_DEVICE 34
#define WC_CU_PCI_DOMAIN 50

struct CUctx_st;

/* X(member, symbol, parameters) */
#define WC_DRIVER_CALLS(X)                                                                         \
  X(get_device, cuDeviceGet, (int *, int))                                                         \
  X(get_attribute, cuDeviceGetAttribute, (int *, WC_CU_ATTRIBUTE, int))                            \
  X(get_context_state, cuDevicePrimaryCtxGetState, (int, unsigned *, int *))                       \
  X(retain_context, cuDevicePrimaryCtxRetain, (struct CUctx_st **, int))                           \
  X(release_context, cuDevicePrimaryCtxRelease_v2, (int))                                          \
  X(push_context, cuCtxPushCurrent_v2, (struct CUctx_st *))                                        \
  X(pop_context, cuCtxPopCurrent_v2, (struct CUctx_st **))                                         \
  X(get_memory, cuMemGetInfo_v2, (size_t *, size_t *))                                             \
  X(swap_capture_mode, cuThreadExchangeStreamCaptureMode, (WC_CU_CAPTURE_MODE *))

#define WC_DRIVER_MEMBER(member, symbol, parameters) WC_CU_RESULT(*member) parameters;

/* All zeros at first. For the use of one thread. */
typedef struct {
  WC_DRIVER_CALLS(WC_DRIVER_MEMBER)
  bool is_loaded;
} WcDriver;

/* Returns false unless the job has itself loaded the driver and made a context on the device. */
bool wc_driver_measure(WcDriver *self, int index, uint64_t *used, uint64_t *total);
/* Of a device that has been measured. Returns 0 if the driver does not say. */
int wc_driver_get_attribute(WcDriver *self, int index, WC_CU_ATTRIBUTE attribute);

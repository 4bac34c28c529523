/* CUPTI, for torch.profiler: it accepts every request and traces nothing. The real one rejects this
 * driver, and in CUDA 13.2 overflows the stack while it reports that. */
#include "standin.h"

#include <cupti.h>

CUptiResult cuptiGetVersion(uint32_t *version)
{
  *version = CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

static CUptiResult succeed(void)
{
  return CUPTI_SUCCESS;
}

IGNORING_ARGUMENTS(cuptiActivityDisable, succeed);
IGNORING_ARGUMENTS(cuptiActivityEnable, succeed);
IGNORING_ARGUMENTS(cuptiActivityFlushAll, succeed);
IGNORING_ARGUMENTS(cuptiActivityPopExternalCorrelationId, succeed);
IGNORING_ARGUMENTS(cuptiActivityPushExternalCorrelationId, succeed);
IGNORING_ARGUMENTS(cuptiActivityRegisterCallbacks, succeed);
IGNORING_ARGUMENTS(cuptiActivityRegisterTimestampCallback, succeed);
IGNORING_ARGUMENTS(cuptiActivitySetAttribute, succeed);
IGNORING_ARGUMENTS(cuptiEnableCallback, succeed);
IGNORING_ARGUMENTS(cuptiEnableDomain, succeed);
IGNORING_ARGUMENTS(cuptiFinalize, succeed);
IGNORING_ARGUMENTS(cuptiSubscribe, succeed);
IGNORING_ARGUMENTS(cuptiUnsubscribe, succeed);
#if CUDART_VERSION >= 13000
IGNORING_ARGUMENTS(cuptiActivityEnableCudaEventDeviceTimestamps, succeed);
IGNORING_ARGUMENTS(cuptiActivityEnableDriverApi, succeed);
IGNORING_ARGUMENTS(cuptiActivityEnableRuntimeApi, succeed);

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
  return CUPTI_ERROR_INVALID_PARAMETER;
}
#endif

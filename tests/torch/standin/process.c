/* What belongs to the whole process: the settings, the lock and initialisation. */
#include "standin.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t settings_once = PTHREAD_ONCE_INIT;
static Settings the_settings;
static atomic_bool initialised;
static bool forked_after_initialising;

void lock(void)
{
  pthread_mutex_lock(&mutex);
}

void unlock(void)
{
  pthread_mutex_unlock(&mutex);
}

static void resume_in_child(void)
{
  forked_after_initialising = initialised;
  unlock();
}

static unsigned long read_setting(const char *name, unsigned long fallback, unsigned long limit)
{
  const char *text = getenv(name);
  if (text == NULL)
    return fallback;

  char *end;
  unsigned long value = strtoul(text, &end, 10);
  if (end == text || *end != '\0' || value > limit) {
    fprintf(stderr, "stand-in CUDA: %s must be a number from 0 to %lu\n", name, limit);
    abort();
  }
  return value;
}

static int count_listed(const char *list)
{
  int count = list[0] != '\0';
  for (const char *at = list; *at != '\0'; at++)
    count += *at == ',';
  return count;
}

/* STANDIN_CONTEXT_MIB is what a context takes from the first use of its device, and
 * STANDIN_NEIGHBOUR_MIB what another process holds of each. With STANDIN_INTEGRATED=1 the devices
 * share the host's memory, and NVML lists no process. STANDIN_EVENT_LAG counts the launches and
 * queries before an event completes. Of CUDA_VISIBLE_DEVICES only the list's length is heeded. */
static void set_up(void)
{
  const unsigned long tebibyte_in_mib = 1UL << 20;
  the_settings = (Settings){
      .n_devices = (int)read_setting("STANDIN_DEVICES", 2, MAX_DEVICES),
      .capacity = read_setting("STANDIN_CAPACITY_MIB", 8192, tebibyte_in_mib) * MIB,
      .context_size = read_setting("STANDIN_CONTEXT_MIB", 300, tebibyte_in_mib) * MIB,
      .neighbour_size = read_setting("STANDIN_NEIGHBOUR_MIB", 0, tebibyte_in_mib) * MIB,
      .is_integrated = read_setting("STANDIN_INTEGRATED", 0, 1),
      .event_lag = read_setting("STANDIN_EVENT_LAG", 16, 1000000000),
  };
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible != NULL && count_listed(visible) < the_settings.n_devices)
    the_settings.n_devices = count_listed(visible);
  pthread_atfork(lock, unlock, resume_in_child);
}

/* Not a constructor: a job may set the variables itself before its first CUDA call. */
const Settings *settings(void)
{
  pthread_once(&settings_once, set_up);
  return &the_settings;
}

cudaError_t initialise(void)
{
  if (settings()->n_devices == 0)
    return cudaErrorNoDevice;
  if (!initialised)
    initialised = true;
  return check_initialised();
}

cudaError_t check_initialised(void)
{
  return initialised && !forked_after_initialising ? cudaSuccess : cudaErrorInitializationError;
}

cudaError_t check_device(int device)
{
  cudaError_t error = check_initialised();
  if (error != cudaSuccess)
    return error;
  return device >= 0 && device < settings()->n_devices ? cudaSuccess : cudaErrorInvalidDevice;
}

int standin_is_initialised(void)
{
  return initialised;
}

CUresult cuInit(unsigned int flags)
{
  return flags == 0 ? as_driver_result(initialise()) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int *version)
{
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

cudaError_t cudaDriverGetVersion(int *version)
{
  *version = CUDA_VERSION;
  return cudaSuccess;
}

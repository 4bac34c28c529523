/* The time, in microseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t wc_clock_us(clockid_t clock)
{
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static inline uint64_t wc_monotonic_us(void)
{
  return wc_clock_us(CLOCK_MONOTONIC);
}

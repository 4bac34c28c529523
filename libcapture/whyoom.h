/* libwhyoom-capture: records an allocator's events in a .whyoom file. See
 * docs/reference/capture-api.md.
 *
 * Every function may be called from any thread, does nothing while no recording is running, and
 * leaves errno alone unless it reports a failure. None may be called from a signal handler. */
#ifndef WHYOOM_H
#define WHYOOM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WHYOOM_API __attribute__((visibility("default")))

/* A `device` is a CUDA device's index, from 0 to 254, or this. A call with any other is ignored. */
#define WHYOOM_CPU (-1)

#define WHYOOM_DEFAULT_MAX_SIZE ((uint64_t)1 << 30)
#define WHYOOM_MIN_MAX_SIZE ((uint64_t)1 << 20)

/* The source line to blame. It is copied, and names are cut at 1,024 bytes. Where one is asked for,
 * NULL means the calling thread's Python stack in a process that the `whyoom` package records, and
 * no stack in any other. */
typedef struct {
  const char *file;
  const char *function;
  int line;
} WhyoomSite;

/* Starts a recording in `folder`/rankR-pidP.whyoom, and creates the folder if need be. A name that
 * is taken gets -2, -3 and so on. `max_size` bounds the file; 0 is WHYOOM_DEFAULT_MAX_SIZE.
 *
 * Returns 0, or -1 with errno set to the file system's reason or to one of these:
 *   EALREADY  a recording is running
 *   EINVAL    there is no folder, or the size is below WHYOOM_MIN_MAX_SIZE
 *   EFBIG     RLIMIT_FSIZE is below 384 KiB; a higher limit only lowers `max_size`
 *   EREMOTE   the folder is remote, and there is no local one to write in */
WHYOOM_API int whyoom_start(const char *folder, uint64_t max_size);
/* Ends the recording, as exit() does too. A later start makes a new file. What does not answer is
 * given up on:
 *   the CUDA driver, after 5 seconds, or at once in exit(); only the last sample is lost
 *   an earlier copy to a remote folder, after 5 seconds; the last copy replaces it
 *   the last copy, once it has sent no further 4 MiB for 30 seconds; it goes on while the program
 *     does, and the whole recording stays in the local folder
 *   another thread's start, after 40 seconds; the file is missing or unfinished */
WHYOOM_API void whyoom_stop(void);
/* Copies the path of the latest recording as snprintf() would, and returns its length: 0 if none.
 */
WHYOOM_API size_t whyoom_get_path(char *buffer, size_t size);

/* `block_size` is what the allocation takes up, rounding included. Call this after the memory is
 * yours and whyoom_record_free() before you give it back, so that threads cannot swap the two. An
 * address that is still live counts as freed first. */
WHYOOM_API void whyoom_record_alloc(int device, const void *address, size_t size, size_t block_size,
                                    const void *stream, const WhyoomSite *site);
/* Ignores an address whose allocation was not recorded. */
WHYOOM_API void whyoom_record_free(int device, const void *address, const WhyoomSite *site);

/* Memory that a caching allocator takes from the device, and hands out in parts. Without these two
 * calls, each block is its own segment. */
WHYOOM_API void whyoom_record_segment_alloc(int device, const void *address, size_t size,
                                            const void *stream, const WhyoomSite *site);
WHYOOM_API void whyoom_record_segment_free(int device, const void *address, size_t size,
                                           const WhyoomSite *site);
/* A request that failed while the device had `device_free` bytes left. */
WHYOOM_API void whyoom_record_oom(int device, size_t size, size_t device_free, const void *stream,
                                  const WhyoomSite *site);

/* Marks the end of a step: one turn of the program's main loop. Leaks are measured per step. */
WHYOOM_API void whyoom_step(void);
/* An end closes the latest open range of its name. */
WHYOOM_API void whyoom_range_begin(const char *name);
WHYOOM_API void whyoom_range_end(const char *name);

#ifdef __cplusplus
}
#endif

#endif

/* The process's one recording: takes entries from any thread and puts them in order.
 *
 * PyTorch calls in here under its allocator's lock, so nothing here may take the GIL or wait for a
 * thread that could. */
#pragma once

#include "writer/wc-facts.h"
#include "writer/wc-searches.h"

typedef struct {
  const char *folder;
  uint64_t max_size;
  uint64_t n_steps; /* how many have ended already */
  bool is_lazy;     /* create the file at the first allocation, if there ever is one */
  bool cpu_yields;  /* at the first allocation on a GPU, take back what was recorded of the CPU */
} WcOptions;

/* Returns an errno value. */
int wc_recorder_start(const WcOptions *options);
void wc_recorder_stop(void);
/* Stops, and deletes the file. */
void wc_recorder_discard(void);
size_t wc_recorder_get_path(char *buffer, size_t size);
/* For tests. */
const WcStore *wc_recorder_get_store(void);

extern bool wc_recorder_on;

/* A cheap way out before a stack is read. */
static inline bool wc_recorder_is_on(void)
{
  return __atomic_load_n(&wc_recorder_on, __ATOMIC_RELAXED);
}

/* Fills in the entry's time, stack, queue and thread. A WC_FREE need not state its size if its
 * allocation was recorded with `remembers_size`. */
typedef struct {
  WcEntry entry;
  WcQueue queue;
  WcStack stack;
  const WcFacts *facts; /* or NULL */
  bool remembers_size;
  bool completes_at_once; /* a WC_FREE_REQUESTED, to be followed by its WC_FREE_COMPLETED */
  bool is_pinned;         /* its device is WC_PINNED */
  bool begins_model_call;
  /* Set for an event with facts: what a census has to look into. */
  bool has_new_module;
  bool has_new_lines;
  bool is_in_model; /* in a module that has a path, unlike a loss */
} WcEvent;

void wc_recorder_add(WcEvent *event);
/* For a hook whose atomic flag is cleared before a recording stops, and set after the next has
 * begun. A thread may have seen it set during one recording and get here during the next, whose
 * starting state already includes the event. */
void wc_recorder_add_if(const bool *is_on, WcEvent *event);
void wc_recorder_step(void);
void wc_recorder_mark(WcType type, const char *name);
/* "key=value" */
void wc_recorder_add_property(const char *text);
/* See WcEnding. It goes into the header, which has room however full the recording is. */
void wc_recorder_set_exception(int kind, int device, const char *text, size_t length);
/* False once the CPU has yielded. */
bool wc_recorder_wants_cpu(void);

/* Takes the lock, unless there is no file and it returns NULL. `entry` is appended, or NULL. */
WcFactWriter *wc_recorder_enter_facts(void);
void wc_recorder_leave_facts(WcEntry *entry);
/* Between those two: whether the recording can have a block there. */
bool wc_recorder_follows(uint8_t device, uint64_t address);

/* Each reason for a search for holders raises one of these. */
typedef struct {
  uint64_t n_requests;
  uint32_t n_alarms; /* of growth */
} WcSearchCues;

/* For good. The background thread calls it about ten times a second. */
void wc_recorder_watch_cues(void (*callback)(WcSearchCues cues));
/* The head's time is on the monotonic clock. */
void wc_recorder_add_search(WcSearchHead head, const WcHolderText *holders);
/* So is the cell's. Returns false if there is no file yet. */
bool wc_recorder_add_cell(WcCell cell, const char *file);
void wc_recorder_note_answer(uint64_t n_requests);
/* By device: the bytes in use, or -1 if the recording has nothing of it. */
void wc_recorder_list_requested(int64_t bytes[WC_N_DEVICES]);

/* For a start in mid-run. While the state to start from is fetched and added as older entries, the
 * GPUs' events are held back. Those that the state already includes are dropped. */
void wc_recorder_hold(void);
void wc_recorder_drop_held(uint8_t device);
void wc_recorder_release(void);

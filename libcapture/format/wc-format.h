/* The layout of a .whyoom recording, which docs/reference/recording-format.md describes. */
#pragma once

#include <assert.h>
#include <stdint.h>

#define WC_MAGIC "\x89WHYOOM\n"
#define WC_MAGIC_SIZE 8
#define WC_VERSION 2

#define WC_CHUNK_SIZE 65536
#define WC_N_DEVICES 256
#define WC_CPU 255
#define WC_PINNED 254 /* with WC_FLAG_PINNED; else a GPU like any other */

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

/* Names one use of a chunk: a serial number above the chunk's index in the file. 0 is no chunk. */
typedef uint64_t WcLink;
#define WC_LINK_INDEX_BITS 24

static inline uint32_t wc_link_index(WcLink link)
{
  return (uint32_t)(link & ((1U << WC_LINK_INDEX_BITS) - 1));
}

enum {
  WC_FLAG_FINISHED = 1 << 0,      /* the job closed the recording */
  WC_FLAG_CPU_WITHDRAWN = 1 << 1, /* recording of the CPU stopped; ignore its records */
  WC_FLAG_PEAK_DROPPED = 1 << 2,  /* no room for the state at a peak, or the first or last OOM */
  WC_FLAG_COPY = 1 << 3,          /* a periodic copy of a recording on local storage */
  WC_FLAG_SYMBOLS_LOST = 1 << 4,  /* the room for symbols ran out; later new stacks are 0 */
  WC_FLAG_FACTS_LOST = 1 << 5,    /* the room for origins and shapes ran out */
  WC_FLAG_PINNED = 1 << 6,        /* device WC_PINNED is pinned host memory */
};

typedef struct {
  WcLink history;
  WcLink events;
  uint64_t n_folded; /* the allocator events that the history stands for */
} WcRoot;

typedef struct {
  int64_t requested;
  int64_t reserved;
} WcTotals;

enum {
  WC_EXIT_CODE_MASK = 0xff,
  WC_EXIT_STATUS = 1 << 8,
  WC_EXIT_SIGNAL = 1 << 9,
};

enum {
  WC_EXCEPTION_NONE,
  WC_EXCEPTION_OTHER,
  WC_EXCEPTION_TRACED_OOM,   /* the device's last OOM event is the allocator's own */
  WC_EXCEPTION_UNTRACED_OOM, /* that event was added for the exception; on the CPU there is none */
};

#define WC_EXCEPTION_TEXT_SIZE 16368

/* How the job ended. All zeros while that is not known. The job writes `exception` after the text,
 * and `exit` when it calls exit(). Only a parent sees a signal, so `whyoom run` writes `exit` too,
 * for the process that it started. With status 0, the job caught the exception after all. */
typedef struct {
  uint32_t exit; /* WC_EXIT_STATUS or WC_EXIT_SIGNAL, and the code */
  uint32_t exception;
  uint32_t device; /* of an OOM */
  uint32_t unused;
  /* The exception's type and message, then each frame's file, function and line, innermost first.
   * Each ends with a zero byte. */
  char text[WC_EXCEPTION_TEXT_SIZE];
} WcEnding;

typedef enum {
  WC_ROLE_UNSTATED,
  WC_ROLE_SYMBOLS,
  /* A chunk of these roles repeats its id in its last 8 bytes, which are set before its payload. */
  WC_ROLE_EVENTS,
  WC_ROLE_HISTORY_START,
  WC_ROLE_HISTORY,
} WcRole;

/* The start of every chunk but the first. */
typedef struct {
  WcLink id; /* a free chunk may still have its last */
  WcLink next;
  uint64_t used; /* committed bytes of payload; final once `next` is set */
  uint64_t role;
} WcChunk;

#define WC_CHUNK_PAYLOAD (WC_CHUNK_SIZE - sizeof(WcChunk))

typedef enum {
  WC_ALLOC = 1,
  WC_FREE_REQUESTED,
  WC_FREE_COMPLETED,
  WC_FREE,
  WC_SEGMENT_ALLOC,
  WC_SEGMENT_FREE,
  WC_SEGMENT_MAP,
  WC_SEGMENT_UNMAP,
  WC_OOM, /* `address` is the device's free bytes; a size of 0 is unknown */
  WC_SNAPSHOT,
  WC_ANNOTATE, /* its origin's metadata is about the live block at `address` */
  WC_LAST_EVENT = WC_ANNOTATE,

  WC_STEP = 32,    /* `address` steps have ended, on all devices */
  WC_RANGE_BEGIN,  /* `stack` is the name's string */
  WC_RANGE_END,    /* likewise; it closes the latest open range of that name */
  WC_SAMPLE,       /* of the device's `size` bytes, `address` are used outside the allocator */
  WC_CLOCK,        /* later records' times count from `address` microseconds after the start */
  WC_THINNED_OOMS, /* `address` OOMs of the device have no event in the history */
  WC_HISTORY_END,  /* `address` and `size` are its root's `events` and `n_folded`; `extra`: flags */
  /* What the live block at `address` is: `extra` is a WcTensorRole, `size` the module that owns it
   * and `stack` the string of its name there. It has a shape like a described record. */
  WC_TENSOR,
  /* `stack` is the symbol of what the model is called with from here on, on all devices. With an
   * empty symbol, or 0, that is not known. */
  WC_INPUTS,

  /* Added to an event's type: `stack` is an origin, which has the stack, queue and thread, and the
   * fields of the last two are the low and high half of a shape's number. */
  WC_DESCRIBED = 64,
  WC_OLDER = 128, /* added to a type: a part of the state that the recording started from */
} WcType;

typedef struct {
  uint8_t type;
  uint8_t device;
  uint16_t queue;
  uint32_t stack;
  uint64_t address;
  uint32_t size_low;
  uint16_t size_high;
  uint16_t thread;
  uint32_t time_us;
  /* Of an allocation: one more than the block's size less the request, or 0 if that is unknown. Of
   * an OOM: the bits of its size above the lowest 48. */
  uint32_t extra;
} WcRecord;

#define WC_CHUNK_RECORDS (WC_CHUNK_PAYLOAD / sizeof(WcRecord))

typedef struct {
  uint64_t count;
  WcRecord last; /* without its time; it may be described */
} WcOoms;

/* The start of chunk 0. The counts and totals are updated after their record, so in a running or
 * killed job they can lag by one. */
typedef struct {
  char magic[WC_MAGIC_SIZE];
  uint32_t version;
  uint32_t flags;
  int64_t start_us; /* Unix time; the records' and searches' times count from here */
  uint64_t pid;
  WcLink symbols;
  uint64_t generation; /* the number of folds; its lowest bit picks the valid root */
  WcRoot roots[2];
  uint64_t n_events; /* folded and lost ones included */
  uint64_t n_lost;   /* the latest events, in a gap that has not ended */
  uint64_t n_ooms;
  uint64_t n_steps;
  WcTotals totals[WC_N_DEVICES];
  WcEnding ending;
  uint64_t inode;  /* of the file that the job writes, which tells it from a copy */
  uint64_t n_gaps; /* how often events were lost and recording resumed */
  uint64_t n_lost_in_gaps;
  WcOoms ooms[WC_N_DEVICES];
  /* Another process raises the first to ask for a search for holders. The job copies it to the
   * second once that search is in the file. */
  uint64_t n_search_requests;
  uint64_t n_search_answers;
} WcHeader;

/* Each kind is numbered from 1 in the order written; 0 stands for "not known". */
typedef enum {
  WC_SYMBOL_STRING = 1, /* bytes */
  WC_SYMBOL_FRAME,      /* WcFrame */
  WC_SYMBOL_STACK,      /* uint32_t frames, innermost first; none if the thread ran no Python */
  WC_SYMBOL_QUEUE,      /* WcQueue */
  WC_SYMBOL_THREAD,     /* the text "NAME (TID)" */
  WC_SYMBOL_PROPERTY,   /* key=value; a later one replaces an earlier */
  WC_SYMBOL_ORIGIN,     /* WcOrigin */
  WC_SYMBOL_SHAPE,      /* WcShapeHead, then an int64_t for each of up to 16 dimensions */
  WC_SYMBOL_MODULE,     /* WcModuleName */
  WC_SYMBOL_INPUTS,     /* a WcInput for each of up to 16 tensors */
  WC_SYMBOL_SOURCE,     /* WcSourceHead, then whole lines, each ending in a newline */
  WC_SYMBOL_SEARCH,     /* WcSearchHead, then a WcHolder for each */
  WC_SYMBOL_HELD,       /* WcHeldHead, then blocks' uint64_t addresses; it precedes its search */
  WC_SYMBOL_CELL,       /* WcCell */
  WC_N_SYMBOL_KINDS,
} WcSymbolKind;

/* Followed by `size` bytes and padding up to a multiple of 8. */
typedef struct {
  uint32_t kind;
  uint32_t size;
} WcSymbol;

typedef struct {
  uint32_t file; /* these two are strings */
  uint32_t function;
  int32_t line;
} WcFrame;

/* Where an allocation's memory may be used again. Queue 0 is the default stream, with no known
 * pool. */
typedef struct {
  uint64_t stream;
  uint64_t pool[2];
  uint64_t has_pool;
} WcQueue;

/* Where two apply to one block, the lower counts. */
typedef enum {
  WC_TENSOR_UNKNOWN,
  WC_TENSOR_PARAMETER,
  WC_TENSOR_BUFFER,
  WC_TENSOR_GRADIENT,
  WC_TENSOR_OPTIMIZER_STATE,
  WC_TENSOR_INPUT,
  WC_TENSOR_WORKSPACE,
} WcTensorRole;

typedef enum {
  WC_PHASE_UNKNOWN,
  WC_PHASE_FORWARD,
  WC_PHASE_BACKWARD,
  WC_PHASE_EVALUATION,
} WcPhase;

typedef enum {
  WC_GRAD_UNKNOWN,
  WC_GRAD_OFF,
  WC_GRAD_ON,
} WcGradMode;

/* What the job was doing at an event. Sizes vary from step to step, so the shape is apart. */
typedef struct {
  uint32_t stack;
  uint32_t forward_stack; /* in the backward pass: where the running node was made */
  uint32_t module;
  /* These five are strings. */
  uint32_t node;
  uint32_t operator_name;
  uint32_t range; /* the innermost, without a final counter */
  uint32_t metadata;
  uint32_t compile_context;
  uint16_t queue;
  uint16_t thread;
  uint8_t phase;
  uint8_t grad_mode;
  uint8_t role; /* a WcTensorRole */
  uint8_t unused;
} WcOrigin;

typedef struct {
  uint32_t dtype; /* a string, such as "bfloat16" */
  uint32_t unused;
} WcShapeHead;

/* A module may run before its path is known. A later symbol then takes the place of its first. */
typedef struct {
  uint32_t class_name; /* these two are strings; a model's own path is empty */
  uint32_t path;
  uint32_t replaces;
} WcModuleName;

typedef struct {
  uint32_t name; /* a string */
  uint32_t shape;
} WcInput;

#define WC_MAX_SOURCE_SIZE ((uint64_t)4 << 20) /* in one recording */

typedef struct {
  uint32_t file; /* the string that frames have */
  uint32_t first_line;
} WcSourceHead;

typedef enum {
  WC_SEARCH_AT_OOM = 1,
  WC_SEARCH_AT_END,
  WC_SEARCH_ON_GROWTH,
  WC_SEARCH_ON_REQUEST,
} WcSearchReason;

enum {
  WC_SEARCH_IS_PARTIAL = 1 << 0,   /* it reached its limit of time or memory */
  WC_SEARCH_LACKS_GRAPHS = 1 << 1, /* another thread was in a backward pass */
  WC_SEARCH_LACKS_BLOCKS = 1 << 2, /* the file had no room for all of it */
  WC_SEARCH_AT_FATAL_OOM = 1 << 3, /* at the end, with the frames of an OOM's traceback */
};

/* Who holds one device's memory at one time. */
typedef struct {
  uint64_t time_us;
  uint64_t total_bytes; /* in use */
  uint32_t n_holders;
  uint8_t device;
  uint8_t reason;
  uint8_t flags;
  uint8_t unused;
} WcSearchHead;

#define WC_MAX_HOLDERS 40

typedef enum {
  WC_HOLDER_OTHER, /* several small ones */
  WC_HOLDER_VARIABLE,
  WC_HOLDER_CONTAINER,
  WC_HOLDER_GRAPH,
  WC_HOLDER_EXCEPTION,
  WC_HOLDER_VIEW,
  WC_HOLDER_GARBAGE,
  WC_HOLDER_MODEL,
  WC_HOLDER_OPTIMIZER,
  WC_HOLDER_STEP,
  WC_HOLDER_NATIVE, /* no Python object */
  WC_N_HOLDER_KINDS,
} WcHolderKind;

/* What a holder's path begins with. */
typedef enum {
  WC_SCOPE_NONE,
  WC_SCOPE_GLOBAL,
  WC_SCOPE_LOCAL,
  WC_SCOPE_CLASS,
  WC_SCOPE_INSTANCE, /* of the user's class, which only a library has a name for */
  WC_SCOPE_HANDLED,  /* the exception that is being handled */
  WC_SCOPE_OUTSIDE,  /* an object that C code or a running expression holds */
  WC_N_SCOPES,
} WcScope;

typedef struct {
  /* These four are strings. The last has a line for each other holder of some of its blocks. */
  uint32_t path;
  uint32_t file;
  uint32_t function;
  uint32_t shared_with;
  uint32_t line;
  uint8_t kind;
  uint8_t scope;
  uint16_t unused;
  uint64_t count;          /* of its blocks */
  uint64_t bytes;          /* each block counts for one holder */
  uint64_t retained_bytes; /* of the blocks that no other keeps */
  uint64_t used_bytes;     /* that its tensors cover, which is less than `bytes` for views */
  uint32_t length;         /* of a container */
  uint32_t max_length;     /* 0 unless it has a bound */
} WcHolder;

typedef struct {
  uint32_t search;
  uint32_t holder; /* from 0 */
} WcHeldHead;

/* A file that holds the code of a notebook's cell. A later one for the same file replaces it. */
typedef struct {
  uint64_t time_us; /* at which the cell began, after the start; 0 if it was before that */
  uint32_t file;    /* the string that frames have */
  uint32_t number;
  uint32_t n_lines_above; /* of the cell, above the file's first line */
  uint32_t unused;
} WcCell;

static inline uint64_t wc_symbol_span(uint32_t size)
{
  return sizeof(WcSymbol) + (((uint64_t)size + 7) & ~(uint64_t)7);
}

static_assert(sizeof(WcHeader) == 30888 && sizeof(WcChunk) == 32 && sizeof(WcRecord) == 32 &&
                  sizeof(WcOrigin) == 40 && sizeof(WcSearchHead) == 24 && sizeof(WcHolder) == 64 &&
                  sizeof(WcCell) == 24,
              "the layout has no padding");

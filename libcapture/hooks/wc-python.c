#include "hooks/wc-python.h"

#include "hooks/wc-python-layout.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define FIELD(Type, object, offset) (*(Type const *)((const char *)(object) + (offset)))
#define INLINED static inline __attribute__((always_inline))
#define EMPTY_STACK_KEY 1
#define FRAME_FACTOR 0x9e3779b97f4a7c15
#define MAX_WATCHED 16
#define N_PLAIN_FILES 1024

static struct {
  WcPythonLayout layout;
  const void *(*this_thread_state)(void);
  int (*is_finalizing)(void);
  int (*holds_gil)(void);
  int (*line_at)(const void *code, int offset);
  ssize_t (*hash)(const void *object);
  bool is_enabled; /* atomic */
} python;

static struct {
  uint64_t filter; /* atomic; has the bit of each code object, so that most frames need one test */
  size_t count;    /* atomic */
  const void *codes[MAX_WATCHED];
  WcCallKind kinds[MAX_WATCHED];
} watched;

/* The hashes of file names that are known not to come from exec(), each at the place that its low
 * bits give. Atomic. */
static uint64_t plain_files[N_PLAIN_FILES];

/* Python's strings */

typedef struct {
  const unsigned char *data;
  size_t length;
  unsigned width;
} Text;

static inline Text text_of(const void *string)
{
  unsigned state = FIELD(unsigned, string, WC_STRING_STATE);
  /* Only an instance of a subclass keeps its characters elsewhere. */
  if (!(state & WC_STRING_IS_COMPACT))
    return (Text){(const unsigned char *)"?", 1, 1};
  int offset = state & WC_STRING_IS_ASCII ? python.layout.ascii_data : python.layout.compact_data;
  return (Text){(const unsigned char *)string + offset, FIELD(size_t, string, WC_STRING_LENGTH),
                state >> 2 & 7};
}

/* Python has not hashed most file names, and hashing them for each event would double its cost.
 * A plain string's hash needs no GIL: it is only stored in the string, the same by any thread. */
static inline uint64_t hash_string(const void *string)
{
  uint64_t cached = FIELD(uint64_t, string, WC_STRING_HASH);
  if (cached == UINT64_MAX && FIELD(unsigned, string, WC_STRING_STATE) & WC_STRING_IS_COMPACT)
    return (uint64_t)python.hash(string);
  return cached;
}

static uint32_t character_at(Text text, size_t index)
{
  if (text.width == 1)
    return text.data[index];
  return text.width == 2 ? FIELD(uint16_t, text.data, 2 * index)
                         : FIELD(uint32_t, text.data, 4 * index);
}

static char *put_character(char *at, uint32_t character)
{
  /* Python keeps a file name's undecodable byte as a lone surrogate. */
  if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
    *at = (char)character;
    return at + 1;
  }
  static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
  int n_more = 1 + (character >= 0x800) + (character >= 0x10000);
  *at++ = (char)(leads[n_more] | character >> 6 * n_more);
  while (n_more-- > 0)
    *at++ = (char)(0x80 | (character >> 6 * n_more & 0x3f));
  return at;
}

static void copy_as_utf8(const void *string, char buffer[WC_MAX_TEXT])
{
  Text text = text_of(string);
  char *at = buffer;
  for (size_t i = 0; i < text.length && at + 4 < buffer + WC_MAX_TEXT; i++)
    at = put_character(at, character_at(text, i));
  *at = '\0';
}

/* Frames */

typedef struct {
  const WcPythonLayout *layout;
  const void *frame; /* the next to look at */
  const void *current;
  const void *code;
  int offset; /* of the current instruction */
} Walk;

INLINED Walk begin_walk(const WcPythonLayout *layout)
{
  const void *state = python.this_thread_state();
  if (state == NULL || python.is_finalizing())
    return (Walk){layout};
  const void *frame = FIELD(const void *, state, layout->thread.frame);
  if (frame != NULL && layout->thread.cframe_frame != WC_NO_FIELD)
    frame = FIELD(const void *, frame, layout->thread.cframe_frame);
  return (Walk){layout, frame};
}

static inline const void *untag(const char *tagged)
{
  return (uintptr_t)tagged > WC_POINTER_TAG ? tagged - ((uintptr_t)tagged & WC_POINTER_TAG) : NULL;
}

INLINED const void *code_of(const WcPythonLayout *layout, const void *frame)
{
  const char *tagged = FIELD(const char *, frame, layout->frame.code);
  return tagged - ((uintptr_t)tagged & WC_POINTER_TAG);
}

INLINED bool marks_call_from_c(const WcPythonLayout *layout, const void *frame)
{
  int owner = layout->frame.owner;
  return owner != WC_NO_FIELD && FIELD(char, frame, owner) >= WC_OWNER_INTERPRETER;
}

/* Moves on by one frame. Returns false if it is one that Python's own tracebacks leave out. */
INLINED bool take_frame(Walk *walk)
{
  const WcPythonLayout *layout = walk->layout;
  const void *frame = walk->frame;
  walk->current = frame;
  walk->frame = FIELD(const void *, frame, layout->frame.previous);
  if (marks_call_from_c(layout, frame))
    return false;

  walk->code = code_of(layout, frame);
  if (layout->frame.owner == WC_NO_FIELD) {
    walk->offset = FIELD(int, frame, layout->frame.instruction) * layout->index_scale;
    return true;
  }
  const char *instructions = (const char *)walk->code + layout->code.instructions;
  walk->offset = (int)(FIELD(const char *, frame, layout->frame.instruction) - instructions);
  return walk->offset >=
             FIELD(int, walk->code, layout->code.first_traceable) * layout->index_scale ||
         FIELD(char, frame, layout->frame.owner) == WC_OWNER_GENERATOR;
}

INLINED bool next_frame(Walk *walk)
{
  while (walk->frame != NULL) {
    if (take_frame(walk))
      return true;
  }
  return false;
}

INLINED const void *file_of(const Walk *walk)
{
  return FIELD(const void *, walk->code, walk->layout->code.file);
}

INLINED const void *function_of(const Walk *walk)
{
  return FIELD(const void *, walk->code, walk->layout->code.function);
}

/* Different texts given to exec() share a file name, a function name and a first line. */
static bool is_from_exec(const void *file)
{
  const unsigned char *name = text_of(file).data;
  return name[0] == '<' && strncmp((const char *)name, "<frozen ", 8) != 0;
}

/* The factor keeps a file and a function of one name from cancelling out. */
INLINED uint64_t combine_names(uint64_t file, uint64_t function, uint32_t line)
{
  return file + 2 * function + ((uint64_t)line << 40);
}

static __attribute__((noinline)) uint64_t hash_unusual_frame(const void *frame)
{
  Walk walk = {&python.layout, frame};
  if (!take_frame(&walk))
    return 0;
  const void *file = file_of(&walk);
  uint64_t file_hash = hash_string(file);
  uint32_t line = FIELD(int, walk.code, python.layout.code.first_line);
  if (is_from_exec(file))
    line = python.line_at(walk.code, walk.offset);
  else if (file_hash != UINT64_MAX)
    __atomic_store_n(&plain_files[file_hash % N_PLAIN_FILES], file_hash, __ATOMIC_RELAXED);
  return combine_names(file_hash, hash_string(function_of(&walk)), line);
}

/* A code object's address is used again once it is freed, so its names count too. */
INLINED uint64_t hash_frame(const WcPythonLayout *layout, const void *frame, const void *code)
{
  uint64_t place = layout->frame.owner != WC_NO_FIELD
                       ? FIELD(uintptr_t, frame, layout->frame.instruction)
                       : (uintptr_t)code + (uint32_t)FIELD(int, frame, layout->frame.instruction);
  uint64_t file = FIELD(uint64_t, FIELD(const void *, code, layout->code.file), WC_STRING_HASH);
  uint64_t function =
      FIELD(uint64_t, FIELD(const void *, code, layout->code.function), WC_STRING_HASH);
  bool is_usual = __atomic_load_n(&plain_files[file % N_PLAIN_FILES], __ATOMIC_RELAXED) == file &&
                  function != UINT64_MAX;
  if (__builtin_expect(!is_usual, false))
    return place + hash_unusual_frame(frame);
  return place + combine_names(file, function, FIELD(int, code, layout->code.first_line));
}

static void describe(const WcStack *stack, WcSymbols *symbols)
{
  char file[WC_MAX_TEXT];
  char function[WC_MAX_TEXT];
  Walk walk = begin_walk(&python.layout);
  for (int depth = 0; depth < WC_MAX_DEPTH && next_frame(&walk); depth++) {
    copy_as_utf8(file_of(&walk), file);
    copy_as_utf8(function_of(&walk), function);
    wc_symbols_push_frame(symbols, file, function, python.line_at(walk.code, walk.offset));
  }
}

/* Watched calls */

static inline uint64_t filter_bit(const void *code)
{
  return (uint64_t)1 << ((uintptr_t)code >> 4) % 64;
}

void wc_python_watch_code(const void *code, WcCallKind kind)
{
  size_t count = watched.count;
  for (size_t i = 0; i < count; i++) {
    if (watched.codes[i] == code)
      return;
  }
  if (count == MAX_WATCHED)
    return;
  watched.codes[count] = code;
  watched.kinds[count] = kind;
  wc_publish(watched.count, count + 1);
  wc_publish(watched.filter, watched.filter | filter_bit(code));
}

const void *wc_python_get_local(const void *frame, int index)
{
  return untag(FIELD(const char *, frame, python.layout.frame.locals + index * sizeof(void *)));
}

const void *wc_python_get_local_of_object(const void *frame, int index)
{
  bool is_apart = python.layout.frame.owner != WC_NO_FIELD;
  return wc_python_get_local(is_apart ? FIELD(const void *, frame, WC_FRAME_DATA) : frame, index);
}

const void *wc_python_type_of(const void *object)
{
  return FIELD(const void *, object, WC_OBJECT_TYPE);
}

static WcModule describe_object(const void *object)
{
  const void *type = wc_python_type_of(object);
  return (WcModule){object, type, FIELD(const char *, type, WC_TYPE_NAME)};
}

static void note_call(WcPythonCalls *calls, const void *frame, WcCallKind kind)
{
  const void *object = wc_python_get_local(frame, 0);
  if (object == NULL)
    return;
  WcModules *modules = calls->modules;
  if (kind <= WC_CALL_GATHER && modules->count < WC_MAX_MODULES)
    modules->calls[modules->count++] = describe_object(object);
  if (kind == WC_CALL_MODULE)
    calls->model_frame = frame;
  else if (kind == WC_CALL_FUNCTION_FORWARD)
    calls->is_in_function = true;
  else if (kind == WC_CALL_FUNCTION_BACKWARD && calls->node_name == NULL)
    calls->node_name = describe_object(object).class_name;
}

static void note_frame(WcPythonCalls *calls, const void *frame, const void *code)
{
  for (size_t i = 0, count = wc_observe(watched.count); i < count; i++) {
    if (watched.codes[i] == code && take_frame(&(Walk){&python.layout, frame})) {
      note_call(calls, frame, watched.kinds[i]);
      return;
    }
  }
}

static uint64_t identify_call(const void *frame)
{
  Walk caller = {&python.layout, FIELD(const void *, frame, python.layout.frame.previous)};
  next_frame(&caller);
  return (uintptr_t)wc_python_get_local(frame, 0) + ((uintptr_t)caller.code + caller.offset) * 31;
}

/* The walk of each event */

/* A polynomial is mixed well enough, since each frame's names are hashes already. It takes in the
 * frames that have not begun to run, which costs less than telling them apart. */
INLINED uint64_t hash_frames(const WcPythonLayout *layout, WcPythonCalls *calls, uint64_t filter)
{
  uint64_t hash = EMPTY_STACK_KEY;
  const void *frame = begin_walk(layout).frame;
  for (int depth = 0; depth < WC_MAX_DEPTH && frame != NULL;
       frame = FIELD(const void *, frame, layout->frame.previous)) {
    if (marks_call_from_c(layout, frame))
      continue;
    const void *code = code_of(layout, frame);
    hash = (hash + hash_frame(layout, frame, code)) * FRAME_FACTOR;
    if (filter & filter_bit(code))
      note_frame(calls, frame, code);
    depth++;
  }
  return hash;
}

/* The loop is faster with its offsets as constants. */
INLINED uint64_t hash_stack(WcPythonCalls *calls, uint64_t filter)
{
  switch (python.layout.minor) {
  case 10:
    return hash_frames(&wc_python_layouts[1], calls, filter);
  case 11:
    return hash_frames(&wc_python_layouts[2], calls, filter);
  case 12:
    return hash_frames(&wc_python_layouts[3], calls, filter);
  case 13:
    return hash_frames(&wc_python_layouts[4], calls, filter);
  case 14:
    return hash_frames(&wc_python_layouts[5], calls, filter);
  default:
    return hash_frames(&python.layout, calls, filter);
  }
}

WcStack wc_python_stack(void)
{
  if (!wc_observe(python.is_enabled))
    return (WcStack){0};
  return (WcStack){hash_stack(NULL, 0) | 1, describe};
}

WcStack wc_python_stack_and_calls(WcPythonCalls *calls)
{
  calls->modules->count = 0;
  calls->modules->calls[0] = (WcModule){0};
  if (!wc_observe(python.is_enabled))
    return (WcStack){0};
  uint64_t hash = hash_stack(calls, wc_observe(watched.filter));
  if (calls->model_frame != NULL)
    calls->model_call = identify_call(calls->model_frame);
  return (WcStack){hash | 1, describe};
}

bool wc_python_holds_gil(void)
{
  return wc_observe(python.is_enabled) && python.holds_gil();
}

bool wc_python_reads_locals(const void *object, const char *type_name)
{
  Walk walk = wc_observe(python.is_enabled) ? begin_walk(&python.layout) : (Walk){&python.layout};
  return object != NULL && next_frame(&walk) && wc_python_get_local(walk.current, 0) == object &&
         strcmp(describe_object(object).class_name, type_name) == 0;
}

/* The self-check. Under a wrong layout any pointer may be wild, so the kernel tries each first. */

static bool is_readable(const int probe[2], const void *address, size_t size)
{
  char bytes[WC_LARGEST_OFFSET + sizeof(void *)];
  ssize_t count = write(probe[1], address, size);
  return count > 0 && read(probe[0], bytes, (size_t)count) == (ssize_t)size;
}

static bool can_begin_walk(const int probe[2])
{
  const void *state = python.this_thread_state();
  if (state == NULL || python.layout.thread.cframe_frame == WC_NO_FIELD)
    return state != NULL;
  const void *cframe = FIELD(const void *, state, python.layout.thread.frame);
  return is_readable(probe, cframe, (size_t)python.layout.thread.cframe_frame + sizeof(void *));
}

static bool can_take_frame(const int probe[2], const void *frame)
{
  const WcPythonLayout *layout = &python.layout;
  int last = layout->frame.owner != WC_NO_FIELD ? layout->frame.owner : layout->frame.instruction;
  return is_readable(probe, frame, (size_t)last + 1) &&
         (marks_call_from_c(layout, frame) ||
          is_readable(probe, code_of(layout, frame),
                      (size_t)layout->code.first_traceable + sizeof(int)));
}

static bool matches(const Walk *walk, const WcKnownFrame *known)
{
  if (walk->code != known->code || file_of(walk) != known->file ||
      function_of(walk) != known->function)
    return false;
  char file[WC_MAX_TEXT];
  copy_as_utf8(known->file, file);
  return strncmp(file, known->file_text, WC_MAX_TEXT - 5) == 0 &&
         python.line_at(walk->code, walk->offset) == known->line;
}

static bool finds_frames(const int probe[2], const WcKnownFrame *frames, size_t count)
{
  if (!can_begin_walk(probe))
    return false;
  size_t n_found = 0;
  Walk walk = begin_walk(&python.layout);
  for (size_t n_left = 4 * count + 4; walk.frame != NULL; n_left--) {
    if (n_left == 0 || !can_take_frame(probe, walk.frame))
      return false;
    if (take_frame(&walk) && (n_found == count || !matches(&walk, &frames[n_found++])))
      return false;
  }
  return n_found == count;
}

static bool find_functions(void)
{
  void *is_finalizing = dlsym(RTLD_DEFAULT, "Py_IsFinalizing");
  if (is_finalizing == NULL)
    is_finalizing = dlsym(RTLD_DEFAULT, "_Py_IsFinalizing");
  python.is_finalizing = (int (*)(void))is_finalizing;
  python.this_thread_state =
      (const void *(*)(void))dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
  python.line_at = (int (*)(const void *, int))dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
  python.hash = (ssize_t(*)(const void *))dlsym(RTLD_DEFAULT, "PyObject_Hash");
  python.holds_gil = (int (*)(void))dlsym(RTLD_DEFAULT, "PyGILState_Check");
  return python.is_finalizing != NULL && python.holds_gil != NULL &&
         python.this_thread_state != NULL && python.line_at != NULL && python.hash != NULL;
}

static bool choose_layout(int minor)
{
  for (size_t i = 0; i < sizeof wc_python_layouts / sizeof *wc_python_layouts; i++) {
    if (wc_python_layouts[i].minor == minor) {
      python.layout = wc_python_layouts[i];
      return true;
    }
  }
  return false;
}

const char *wc_python_enable(int minor, const WcKnownFrame *frames, size_t count)
{
  if (wc_observe(python.is_enabled))
    return NULL;
  if (!choose_layout(minor) || !find_functions())
    return "this version of Python is not known";

  int probe[2];
  if (pipe2(probe, O_CLOEXEC | O_NONBLOCK) != 0)
    return "there is no file descriptor left to check Python's frames with";
  bool agrees = finds_frames(probe, frames, count);
  close(probe[0]);
  close(probe[1]);
  wc_publish(python.is_enabled, agrees);
  return agrees ? NULL : "this build of Python lays out its frames in an unknown way";
}

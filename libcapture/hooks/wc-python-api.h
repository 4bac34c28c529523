/* The parts of Python's C API that the library calls, found when it runs, so that one build serves
 * every version. All need the GIL, but for the first three. Pointers to void are Python's objects.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
  int (*add_pending_call)(int (*function)(void *), void *argument);
  int (*take_gil)(void);
  void (*release_gil)(int state);

  void *(*call)(void *callable, const char *format, ...);
  void *(*build)(const char *format, ...);
  void *(*get_attribute)(void *object, const char *name);
  void (*release)(void *object);
  void (*clear_error)(void);
  int (*is_true)(void *object);
  int (*is_subtype)(const void *type, const void *base);
  int (*is_tracked)(void *object);
  long long (*to_integer)(void *number);
  void *(*make_bytes)(const char *bytes, ssize_t size);
  ssize_t (*list_size)(void *list);
  void *(*list_item)(void *list, ssize_t index);
  int (*list_append)(void *list, void *item);
  ssize_t (*tuple_size)(void *tuple);
  void *(*tuple_item)(void *tuple, ssize_t index);
  int (*dict_next)(void *dict, ssize_t *position, void **key, void **value);
  void *(*dict_item)(void *dict, const char *key);
  void **(*find_dict)(void *object);
  void *(*find_in_type)(const void *type, void *name);
  void *(*get_closure)(void *function);
  void *(*get_defaults)(void *function);
  void *(*get_keyword_defaults)(void *function);
  void *(*get_globals)(void *function);
  void *none;
  void *(*get_generator)(void *frame); /* NULL before Python 3.11 */
} WcPythonApi;

extern WcPythonApi wc_py;

/* Fills in `wc_py`, once. Returns NULL, or what is wrong. */
const char *wc_python_api_load(void);

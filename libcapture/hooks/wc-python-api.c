#include "hooks/wc-python-api.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#define ENTRY(field, name)                                                                         \
  {                                                                                                \
    offsetof(WcPythonApi, field), name                                                             \
  }

WcPythonApi wc_py;

static const struct {
  size_t offset;
  const char *name;
} entries[] = {
    ENTRY(add_pending_call, "Py_AddPendingCall"),
    ENTRY(take_gil, "PyGILState_Ensure"),
    ENTRY(release_gil, "PyGILState_Release"),
    ENTRY(call, "PyObject_CallFunction"),
    ENTRY(build, "Py_BuildValue"),
    ENTRY(get_attribute, "PyObject_GetAttrString"),
    ENTRY(release, "Py_DecRef"),
    ENTRY(clear_error, "PyErr_Clear"),
    ENTRY(is_true, "PyObject_IsTrue"),
    ENTRY(is_subtype, "PyType_IsSubtype"),
    ENTRY(is_tracked, "PyObject_GC_IsTracked"),
    ENTRY(to_integer, "PyLong_AsLongLong"),
    ENTRY(make_bytes, "PyBytes_FromStringAndSize"),
    ENTRY(list_size, "PyList_Size"),
    ENTRY(list_item, "PyList_GetItem"),
    ENTRY(list_append, "PyList_Append"),
    ENTRY(tuple_size, "PyTuple_Size"),
    ENTRY(tuple_item, "PyTuple_GetItem"),
    ENTRY(dict_next, "PyDict_Next"),
    ENTRY(dict_item, "PyDict_GetItemString"),
    ENTRY(find_dict, "_PyObject_GetDictPtr"),
    ENTRY(find_in_type, "_PyType_Lookup"),
    ENTRY(get_closure, "PyFunction_GetClosure"),
    ENTRY(get_defaults, "PyFunction_GetDefaults"),
    ENTRY(get_keyword_defaults, "PyFunction_GetKwDefaults"),
    ENTRY(get_globals, "PyFunction_GetGlobals"),
    ENTRY(none, "_Py_NoneStruct"),
};

const char *wc_python_api_load(void)
{
  for (size_t i = 0; wc_py.none == NULL && i < sizeof entries / sizeof *entries; i++) {
    void *address = dlsym(RTLD_DEFAULT, entries[i].name);
    if (address == NULL)
      return "this Python lacks a function of the C API";
    memcpy((char *)&wc_py + entries[i].offset, &address, sizeof address);
  }
  wc_py.get_generator = (void *(*)(void *))dlsym(RTLD_DEFAULT, "PyFrame_GetGenerator");
  return NULL;
}

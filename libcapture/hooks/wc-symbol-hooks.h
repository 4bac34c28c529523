/* Finds and redirects functions in libraries that are already loaded. */
#pragma once

#include <stdbool.h>

/* Works for a library that was loaded with RTLD_LOCAL, as Python does. Never loads one. */
void *wc_find_symbol(const char *library, const char *symbol);

/* The one that the library's own calls reach, which a preloaded library may have replaced. */
void *wc_find_called_symbol(const char *library, const char *symbol);

/* The index, in the exported `vtable`, of the one exported method whose mangled name contains
 * `method`; or -1. */
int wc_find_method(void *const *vtable, const char *method);

/* Makes the library's calls of `symbol` go to `replacement`, by its global offset table. Returns
 * whether it calls that symbol in such a way. */
bool wc_redirect(const char *library, const char *symbol, void *replacement);

/* A C++ function that returns an object takes the result's address as a hidden argument. Only on
 * x86-64 can C declare that, as an ordinary first one. */
#if defined(__x86_64__)
#define WC_CAN_CALL_CPP true
#else
#define WC_CAN_CALL_CPP false
#endif
#define WC_CANNOT_CALL_CPP "they can be read only on x86-64"

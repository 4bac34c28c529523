/* The application: its windows, its own actions and their keys. */
#pragma once

#include <adwaita.h>

#define WO_TYPE_APPLICATION (wo_application_get_type())
G_DECLARE_FINAL_TYPE(WoApplication, wo_application, WO, APPLICATION, AdwApplication)

WoApplication *wo_application_new(GApplicationFlags extra_flags);
/* Borrows them. Each is a HOST:PATH to open when it runs, which GIO would take for a URI. */
void wo_application_set_addresses(WoApplication *self, const char *const *addresses);

/* The application: its windows, its own actions and their keys. */
#pragma once

#include <adwaita.h>

#define WO_TYPE_APPLICATION (wo_application_get_type())
G_DECLARE_FINAL_TYPE(WoApplication, wo_application, WO, APPLICATION, AdwApplication)

WoApplication *wo_application_new(GApplicationFlags extra_flags);

/* What is whole in a pickle that ends too early. */
#pragma once

#include "read/pickle/wo-unpickler.h"

/* Makes the parsed file's root of what is on the stack. */
void wo_unpickler_salvage(WoUnpickler *unpickler);

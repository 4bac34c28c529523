#pragma once

#include "model/wo-snapshot.h"

/* Asserts what the plots may rely on in every finished snapshot, however broken its file. */
void wo_test_check_invariants(const WoSnapshot *snapshot);

// Running the in-place way's statements on tables that have been emptied for the moment.
#pragma once

#include "convert/online/stamps.h"

namespace snowflake {

// Afterwards a table in `copied` has its copy's files and no watch, and one in `kept` has its own
// files again. The statements can run the owner's code, so nothing that they leave is trusted.
// The query `last`, if any, runs once nothing is left to refuse.
void run_parked(std::span<Stamps> copied, std::span<const Oid> kept, const char* statements,
                const char* last);

// Runs a query of one row with the caller's rights, and returns its first value or null.
const char* run(const char* query);

}  // namespace snowflake

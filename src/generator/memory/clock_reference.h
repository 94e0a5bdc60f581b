// What the jump guard starts from: an offset between the wall clock and the monotonic clock. A
// backend's crash empties shared memory, so it is also kept in a file, for this postmaster's life.
#pragma once

#include <cstdint>

namespace snowflake {

// For the postmaster, when it preloads the library.
void note_clock_at_start();

int64_t load_clock_reference();
void save_clock_reference(int64_t offset_ms);

}  // namespace snowflake

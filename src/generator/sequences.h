// Locking the sequences that hold the horizon.
#pragma once

#include <optional>

#include "generator/catalog/stored.h"

namespace snowflake {

// Locks them until the transaction ends. The catalog that it returns is unchecked, and cannot
// change before then. Empty only if they are busy and `wait` is false.
std::optional<Catalog> lock_sequences(LOCKMODE mode, bool wait);

}  // namespace snowflake

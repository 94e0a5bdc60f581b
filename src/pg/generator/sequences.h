// The sequences that hold the horizon. setval ignores rollback and is WAL-logged, so their
// values reach standbys, backups and pg_upgrade with no help from us.
#pragma once

#include <optional>

#include "core/horizon.h"

#include "pg/catalog/catalog.h"

namespace snowflake {

// Locks them until the transaction ends. The catalog that it returns is unchecked, and cannot
// change before then. Empty only if they are busy and `wait` is false.
std::optional<Catalog> lock_sequences(LOCKMODE mode, bool wait);

// These need the sequences locked.
void write_sequence(const Catalog& locked, SequenceRole role, int64_t value);
StoredHorizon read_horizon(const Catalog& locked);

}  // namespace snowflake

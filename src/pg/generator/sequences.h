// The sequences that hold the horizon. setval ignores rollback and is WAL-logged, so their
// values reach standbys, backups and pg_upgrade with no help from us.
#pragma once

#include <optional>

#include "core/horizon.h"

#include "pg/support/catalog.h"

namespace snowflake {

// Locks them until the transaction ends. The catalog that it returns cannot change before then.
// Empty only if they are busy and `wait` is false.
std::optional<Catalog> lock_sequences(LOCKMODE mode, bool wait);

// These need the sequences locked.
int64_t read_sequence(const Catalog& locked, SequenceRole role);
void write_sequence(const Catalog& locked, SequenceRole role, int64_t value);
StoredHorizon read_horizon(const Catalog& locked);

// What kLayoutInUse holds once an ID has been made in the layout. Never 0.
int64_t fingerprint(const Layout& layout);

}  // namespace snowflake

// The values in the extension's sequences. setval ignores rollback and is WAL-logged, so they reach
// standbys, backups and pg_upgrade with no help from us.
//
// Each is stored in its sequence's high bits. A script that adds a margin to every sequence, as is
// usual after a migration, then moves the horizon by seconds at most, and no fingerprint.
#pragma once

#include "core/horizon.h"

#include "generator/catalog/catalog.h"

namespace snowflake {

inline constexpr int kHorizonShift = 19;
inline constexpr int kFingerprintShift = 30;

// 0 if it was never set.
int64_t read_sequence(const Catalog& found, SequenceRole role);
// The sequence must be locked.
void write_sequence(const Catalog& locked, SequenceRole role, int64_t value);

// What a restore of a dump of 1.0 or 1.1 has left, or else zeroes.
struct OldDump {
  int64_t horizon_ms;
  int64_t fingerprint;
};
OldDump read_old_dump(const Catalog& found);

StoredHorizon read_horizon(const Catalog& found);

// The fingerprint of the layout that the database's IDs were made in, or else of the one that was
// set or restored, or else 0.
int64_t expected_fingerprint(const Catalog& found);

// Never 0.
int64_t fingerprint(const Layout& layout);
bool is_fingerprint_of(const Layout& layout, int64_t stored);

}  // namespace snowflake

#include "pg/generator/sequences.h"

#include "pg/support/query.h"

namespace snowflake {
namespace {

// Takes all the locks or none, and returns the sequence that was busy.
Oid try_lock_all(const Catalog& wanted, LOCKMODE mode) {
  for (size_t i = 0; i < wanted.sequences.size(); ++i) {
    const Oid sequence = wanted.sequences[i];
    if (sequence == InvalidOid || ConditionalLockRelationOid(sequence, mode)) continue;
    for (size_t j = 0; j < i; ++j) UnlockRelationOid(wanted.sequences[j], mode);
    return sequence;
  }
  return InvalidOid;
}

}  // namespace

// Never waits for one while holding another: DROP EXTENSION locks them in no set order.
std::optional<Catalog> lock_sequences(LOCKMODE mode, bool wait) {
  for (Oid awaited = InvalidOid;;) {
    const Catalog wanted = unchecked_catalog();
    const Oid busy = try_lock_all(wanted, mode);
    if (awaited != InvalidOid) UnlockRelationOid(awaited, mode);
    // Taking a lock brings news of a dropped extension or a new layout.
    if (busy == InvalidOid && unchecked_catalog() == wanted) return wanted;
    if (busy != InvalidOid) {
      if (!wait) return std::nullopt;
      LockRelationOid(busy, mode);
    }
    awaited = busy;
  }
}

void write_sequence(const Catalog& locked, SequenceRole role, int64_t value) {
  if (locked.sequences[role] == InvalidOid) return;
  as_superuser([&] {
    DirectFunctionCall2(setval_oid, ObjectIdGetDatum(locked.sequences[role]), Int64GetDatum(value));
  });
}

StoredHorizon read_horizon(const Catalog& locked) {
  return {read_sequence(locked, kLiveHorizon), read_sequence(locked, kDumpedHorizon)};
}

}  // namespace snowflake

#include "pg/generator/sequences.h"

namespace snowflake {
namespace {

// Takes all the locks or none, and returns the sequence that was busy.
Oid try_lock_all(const Catalog& wanted, LOCKMODE mode) {
  for (size_t i = 0; i < wanted.sequences.size(); ++i) {
    if (ConditionalLockRelationOid(wanted.sequences[i], mode)) continue;
    for (size_t j = 0; j < i; ++j) UnlockRelationOid(wanted.sequences[j], mode);
    return wanted.sequences[i];
  }
  return InvalidOid;
}

}  // namespace

// Never waits for one while holding another: DROP EXTENSION locks them in no set order.
std::optional<Catalog> lock_sequences(LOCKMODE mode, bool wait) {
  for (Oid awaited = InvalidOid;;) {
    const Catalog wanted = catalog();
    const Oid busy = try_lock_all(wanted, mode);
    if (awaited != InvalidOid) UnlockRelationOid(awaited, mode);
    // Taking a lock brings news of a dropped extension or a new layout.
    if (busy == InvalidOid && catalog() == wanted) return wanted;
    if (busy != InvalidOid) {
      if (!wait) return std::nullopt;
      LockRelationOid(busy, mode);
    }
    awaited = busy;
  }
}

int64_t read_sequence(const Catalog& locked, SequenceRole role) {
  // Not DirectFunctionCall1, which refuses the NULL of a sequence that was never set.
  LOCAL_FCINFO(call, 1);
  InitFunctionCallInfoData(*call, nullptr, 1, InvalidOid, nullptr, nullptr);
  call->args[0] = {ObjectIdGetDatum(locked.sequences[role]), false};
  Datum value = 0;
  as_superuser([&] { value = pg_sequence_last_value(call); });
  return call->isnull ? 0 : DatumGetInt64(value);
}

void write_sequence(const Catalog& locked, SequenceRole role, int64_t value) {
  as_superuser([&] {
    DirectFunctionCall2(setval_oid, ObjectIdGetDatum(locked.sequences[role]), Int64GetDatum(value));
  });
}

StoredHorizon read_horizon(const Catalog& locked) {
  return {read_sequence(locked, kLiveHorizon), read_sequence(locked, kDumpedHorizon)};
}

int64_t fingerprint(const Layout& layout) {
  return int64_t{1} + hash_bytes(reinterpret_cast<const unsigned char*>(&layout), sizeof layout);
}

}  // namespace snowflake

#include "generator/sequences.h"

namespace snowflake {
namespace {

// Takes all the locks or none, and returns the sequence that was busy.
Oid try_lock_all(const Catalog& wanted, LOCKMODE mode) {
  for (size_t i = 0; i < wanted.sequences.size(); ++i) {
    const Oid sequence = wanted.sequences[i];
    if (sequence == InvalidOid || ConditionalLockRelationOid(sequence, mode)) continue;
    for (const Oid held : std::span(wanted.sequences).first(i)) {
      if (held != InvalidOid) UnlockRelationOid(held, mode);
    }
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
    // The news of a dropped extension, an update or a new layout.
    AcceptInvalidationMessages();
    if (busy == InvalidOid && unchecked_catalog() == wanted) return wanted;
    if (busy != InvalidOid) {
      if (!wait) return std::nullopt;
      LockRelationOid(busy, mode);
    }
    awaited = busy;
  }
}

}  // namespace snowflake

#include "generator/tally.h"

namespace snowflake {

// Small enough for the spare room in the server's own segment.
Tallies& tallies() {
  static Tallies* counted = nullptr;
  if (counted != nullptr) return *counted;
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  bool found = false;
  void* memory = ShmemInitStruct("snowflake refusals", sizeof(Tallies), &found);
  if (!found) memset(memory, 0, sizeof(Tallies));
  LWLockRelease(AddinShmemInitLock);
  return *(counted = static_cast<Tallies*>(memory));
}

void count_refusal(Tallies& counted) {
  const int sqlstate = geterrcode();
  if (sqlstate == ERRCODE_QUERY_CANCELED) return;
  for (Tally& tally : counted) {
    int held = 0;
    if (!tally.sqlstate.compare_exchange_strong(held, sqlstate) && held != sqlstate) continue;
    tally.last_at = GetCurrentTimestamp();
    ++tally.calls;
    return;
  }
}

}  // namespace snowflake

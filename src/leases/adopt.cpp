#include "leases/adopt.h"

#include "generator/leased.h"
#include "generator/memory/shared_state.h"
#include "generator/settings/settings.h"

namespace snowflake {
namespace {

// These need the shared lock. Whatever takes time back raises the generation first.

int keep_only(SharedState& shared, const ShardSet& kept, bool is_loss) {
  int dropped = 0;
  for (int64_t number = 0; number < kMaxShards; ++number) {
    Shard& shard = shared.shards[number];
    if (kept[number] || shard.lease_start_ms == 0) continue;
    ++shared.generation;
    shard.lease_start_ms = 0;
    if (is_loss) ++shard.lease_losses;
    if (number == leased_auto_shard()) shared.lease.auto_shard_plus_one = 0;
    ++dropped;
  }
  return dropped;
}

void adopt_grant(SharedState& shared, const LeaseRow& row) {
  if (shared.lease.tenure.renew(row.end_ms, row.fence_ms)) ++shared.generation;
  for (int64_t number = row.shards.first; number <= row.shards.last; ++number) {
    std::atomic<int64_t>& start_ms = shared.shards[number].lease_start_ms;
    const int64_t new_start_ms = start_after_grant(start_ms, row.start_ms, row.fence_ms);
    if (new_start_ms == start_ms) continue;
    ++shared.generation;
    start_ms = new_start_ms;
  }
}

int adopt_answer(SharedState& shared, const Reply& reply, bool pick_one) {
  LeaseState& lease = shared.lease;
  lease.refusal_count = 0;
  ShardSet granted;
  for (const LeaseRow& row : reply.rows) {
    lease.clock_offset_ms = row.clock_offset_ms;
    if (row.is_granted) {
      adopt_grant(shared, row);
      add_shards(granted, row.shards);
      if (pick_one) lease.auto_shard_plus_one = row.shards.first + 1;
    } else if (lease.refusal_count < lease.refusals.size()) {
      lease.refusals[lease.refusal_count++] = {row.shards, row.held_by};
    }
  }
  return keep_only(shared, granted, true);
}

}  // namespace

int64_t stop_issuing_but(const ShardSet& kept) {
  SharedState& shared = shared_state();
  LWLockAcquire(&shared.lock, LW_EXCLUSIVE);
  keep_only(shared, kept, false);
  const int64_t issued_below_ms = shared.issued_below_ms;
  LWLockRelease(&shared.lock);
  return issued_below_ms;
}

int adopt(const Reply& reply, bool pick_one) {
  SharedState& shared = shared_state();
  LWLockAcquire(&shared.lock, LW_EXCLUSIVE);
  shared.lease.is_reachable = reply.failure == nullptr;
  strlcpy(shared.lease.registry_warning.data(), reply.warning,
          shared.lease.registry_warning.size());
  const int lost = shared.lease.is_reachable ? adopt_answer(shared, reply, pick_one) : 0;
  LWLockRelease(&shared.lock);
  return lost;
}

}  // namespace snowflake

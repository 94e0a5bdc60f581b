#include "pg/lease/state.h"

#include "pg/support/clock.h"
#include "pg/support/settings.h"
#include "pg/support/shared_state.h"
#include "pg/support/values.h"

namespace snowflake {
namespace {

constexpr const char* kUnreachable = "The registry cannot be reached.";
constexpr const char* kUnreachableHint =
    "The server log has the cause. IDs resume by themselves when the registry is back.";

const char* holder_of(const LeaseState& lease, int64_t shard) {
  for (size_t i = 0; i < lease.refusal_count; ++i) {
    const Refusal& refusal = lease.refusals[i];
    if (shard >= refusal.first_shard && shard <= refusal.last_shard) return refusal.holder.data();
  }
  return nullptr;
}

Problem lease_too_short(const LeaseState& lease, int64_t shard, int64_t time_ms) {
  const int64_t end_ms = lease.tenure.end_ms();
  const char* message =
      psprintf("the lease on shard %s ends at %s, %s short of the next ID", show_number(shard),
               show_time(end_ms), show_duration(time_ms - end_ms));
  if (!lease.is_reachable) return {kShardNotOwned, message, kUnreachableHint, kUnreachable};
  return {kShardNotOwned, message,
          "Correct the clock that is wrong. If IDs are ahead of both, wait for the clocks.",
          psprintf("This server's clock is %s %s the registry's.",
                   show_duration(std::abs(lease.clock_offset_ms)),
                   lease.clock_offset_ms >= 0 ? "ahead of" : "behind")};
}

Problem not_leased(const LeaseState& lease, int64_t shard) {
  if (const char* holder = holder_of(lease, shard)) {
    return {kShardNotOwned, psprintf("shard %s is leased to %s", show_number(shard), holder),
            "Give each server its own shards, or stop the other server."};
  }
  const char* message = shard == kShardAuto
                            ? "this server has not leased a shard"
                            : psprintf("shard %s is not leased to this server", show_number(shard));
  if (!lease.is_reachable) return {kShardNotOwned, message, kUnreachableHint, kUnreachable};
  if (shard == kShardAuto && lease.refusal_count > 0) {
    return {kShardNotOwned, message, "Add shards to snowflake.shards, or stop another server.",
            psprintf("None is free. Shard %s is leased to %s.",
                     show_number(lease.refusals[0].first_shard), lease.refusals[0].holder.data())};
  }
  return {kShardNotOwned, message,
          "A server leases the snowflake.shards or snowflake.shard_id of its configuration file. "
          "The registry's view snowflake_leases shows who holds what."};
}

}  // namespace

bool leases_apply() { return uses_leases(); }

const LeaseState& copy_lease_state() {
  SharedState& shared = shared_state();
  void* copy = palloc(sizeof(LeaseState));
  LWLockAcquire(&shared.lock, LW_SHARED);
  memcpy(copy, &shared.lease, sizeof(LeaseState));
  LWLockRelease(&shared.lock);
  return *static_cast<LeaseState*>(copy);
}

int64_t leased_auto_shard() {
  const int64_t plus_one = shared_state().lease.auto_shard_plus_one;
  return plus_one == 0 ? kShardAuto : plus_one - 1;
}

Problem lease_problem(int64_t shard, int64_t time_ms) {
  if (!settings.is_preloaded) {
    return {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            "snowflake.registry is set, but snowflake is not preloaded",
            "Add snowflake to shared_preload_libraries and restart the server."};
  }
  const LeaseState& lease = copy_lease_state();
  return time_ms != 0 ? lease_too_short(lease, shard, time_ms) : not_leased(lease, shard);
}

void wait_for_lease(int64_t shard, int64_t time_ms, int64_t& waiting_since_ms) {
  const ClockReading now = SystemClock::reading();
  if (waiting_since_ms == 0) waiting_since_ms = now.monotonic_ms;
  const int64_t waited_ms = now.monotonic_ms - waiting_since_ms;

  SharedState& shared = shared_state();
  LWLockAcquire(&shared.lock, LW_SHARED);
  const int64_t patient_until_ms = shared.lease.patient_until_ms;
  const bool is_acquiring = patient_until_ms == 0 || now.monotonic_ms < patient_until_ms;
  // The next renewal may bring it: a span that starts ahead of the clock can be empty at first,
  // and a backend can see a new list of shards before the worker does.
  const bool is_due = time_ms != 0 ? now.wall_ms < shared.lease.tenure.end_ms()
                                   : !settings.owned_shards.all() && shard != kShardAuto &&
                                         holder_of(shared.lease, shard) == nullptr;
  const bool is_renewing = is_due && shared.lease.is_reachable && waited_ms < kLeaseSlackMs;
  // It may have come since the caller looked.
  const bool has_come = shard == kShardAuto ? shared.lease.auto_shard_plus_one != 0
                        : time_ms == 0      ? shared.shards[shard].lease_start_ms != 0
                                            : time_ms < shared.lease.tenure.end_ms();
  LWLockRelease(&shared.lock);

  if (has_come) return;
  if (!settings.is_preloaded || !(is_renewing || (is_acquiring && waited_ms < kPatienceMs))) {
    fail(lease_problem(shard, time_ms));
  }
  sleep_for(10'000, Wait::lease);
}

}  // namespace snowflake

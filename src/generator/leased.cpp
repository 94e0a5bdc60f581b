#include "generator/leased.h"

#include "generator/memory/shared_state.h"
#include "generator/settings/settings.h"
#include "support/clock.h"
#include "support/values.h"

namespace snowflake {
namespace {

Problem unreachable(const char* message, const LeaseState& lease) {
  if (lease.registry_warning[0] != '\0') {
    return {kShardNotOwned, message, "Correct that, and IDs resume by themselves.",
            psprintf("This server does not ask for a lease, because %s.",
                     lease.registry_warning.data())};
  }
  return {kShardNotOwned, message,
          "The server log has the cause. IDs resume by themselves when the registry is back.",
          "The registry cannot be reached."};
}

const char* holder_of(const LeaseState& lease, int64_t shard) {
  for (const Refusal& refusal : std::span(lease.refusals).first(lease.refusal_count)) {
    if (shard >= refusal.shards.first && shard <= refusal.shards.last) return refusal.holder.data();
  }
  return nullptr;
}

enum class Prospect { has_come, next_renewal, none };

// `look` runs under the shared lock, since the lease may have come after the caller looked.
// Returns whether the caller should try again.
template <typename Look>
bool wait_a_moment(int64_t& waiting_since_ms, Look look) {
  if (!settings.is_preloaded) return false;
  const int64_t now_ms = SystemClock::monotonic_ms();
  if (waiting_since_ms == 0) waiting_since_ms = now_ms;

  SharedState& shared = shared_state();
  LWLockAcquire(&shared.lock, LW_SHARED);
  const LeaseState& lease = shared.lease;
  const Prospect prospect = look(shared);
  int64_t longest_wait_ms = 0;
  if (prospect == Prospect::next_renewal && lease.is_reachable) longest_wait_ms = kLeaseSlackMs;
  if (!lease.has_worker || now_ms < lease.asking_until_ms) longest_wait_ms = kAskingMs;
  LWLockRelease(&shared.lock);

  if (prospect == Prospect::has_come) return true;
  if (now_ms - waiting_since_ms >= longest_wait_ms) return false;
  sleep_for(10'000, Wait::lease);
  return true;
}

}  // namespace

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

Problem not_leased(int64_t shard) {
  if (!settings.is_preloaded) {
    return {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            "snowflake.registry is set, but snowflake is not preloaded",
            "Add snowflake to shared_preload_libraries and restart the server."};
  }
  const LeaseState& lease = copy_lease_state();
  if (const char* holder = holder_of(lease, shard)) {
    return {kShardNotOwned, psprintf("shard %s is leased to %s", show_number(shard), holder),
            "Give each server its own shards, stop the other server, or take the shard from it "
            "with snowflake_revoke_lease(). A server whose lease was revoked needs a restart."};
  }
  const char* message = shard == kShardAuto
                            ? "this server has not leased a shard"
                            : psprintf("shard %s is not leased to this server", show_number(shard));
  if (!lease.has_worker) {
    return {kShardNotOwned, message, "Raise max_worker_processes, and restart the server.",
            psprintf("The lease worker has not started. It needs a slot of max_worker_processes, "
                     "which is %d.",
                     max_worker_processes)};
  }
  if (!lease.is_reachable) return unreachable(message, lease);
  if (shard == kShardAuto && lease.refusal_count > 0) {
    return {kShardNotOwned, message, "Add shards to snowflake.shards, or stop another server.",
            psprintf("No shard in the list is free. Shard %d is leased to %s.",
                     lease.refusals[0].shards.first, lease.refusals[0].holder.data())};
  }
  return {kShardNotOwned, message,
          "A server leases the snowflake.shards or snowflake.shard_id of its configuration file. "
          "The registry's view snowflake_leases shows which server has each shard."};
}

Problem lease_too_short(int64_t shard, int64_t time_ms) {
  const LeaseState& lease = copy_lease_state();
  const int64_t now_ms = SystemClock::wall_ms();
  const int64_t start_ms =
      std::max<int64_t>(shared_state().shards[shard].lease_start_ms, lease.tenure.start_ms());
  const int64_t end_ms = lease.tenure.end_ms();
  const bool is_yet_to_start = start_ms >= end_ms && start_ms > now_ms;
  const char* message =
      is_yet_to_start
          ? psprintf("the lease on shard %s starts at %s, %s ahead of the clock",
                     show_number(shard), show_time(start_ms), show_duration(start_ms - now_ms))
          : psprintf("the lease on shard %s ends at %s, %s short of the next ID",
                     show_number(shard), show_time(end_ms), show_duration(time_ms - end_ms));
  if (!lease.is_reachable) return unreachable(message, lease);

  const char* clocks = psprintf("This server's clock is %s %s the registry's.",
                                show_duration(std::abs(lease.clock_offset_ms)),
                                lease.clock_offset_ms >= 0 ? "ahead of" : "behind");
  const int64_t reach_ms =
      latest_span_end(now_ms - lease.clock_offset_ms, settings.lease_period_ms);
  if (time_ms <= std::max(now_ms, reach_ms)) {
    return {kShardNotOwned, message, "Correct the clock that is wrong.", clocks};
  }
  return {kShardNotOwned, message,
          "Correct any clock that is wrong, or wait. If a wrong clock put the lease there, and no "
          "ID with that time is stored anywhere, call snowflake_revoke_lease() with forget_future "
          "=> true.",
          psprintf("%s The registry can grant that time in about %s.", clocks,
                   show_duration(time_ms - reach_ms))};
}

void wait_for_auto_shard(int64_t& waiting_since_ms) {
  const auto look = [](const SharedState& /*shared*/) {
    return leased_auto_shard() != kShardAuto ? Prospect::has_come : Prospect::none;
  };
  if (!wait_a_moment(waiting_since_ms, look)) fail(not_leased(kShardAuto));
}

void wait_for_shard(int64_t shard, int64_t& waiting_since_ms) {
  const auto look = [&](const SharedState& shared) {
    if (shared.shards[shard].lease_start_ms != 0) return Prospect::has_come;
    // A backend can see a new list of shards before the worker does.
    const bool is_listed = !settings.owned_shards.all();
    return is_listed && holder_of(shared.lease, shard) == nullptr ? Prospect::next_renewal
                                                                  : Prospect::none;
  };
  if (!wait_a_moment(waiting_since_ms, look)) fail(not_leased(shard));
}

void wait_for_span(int64_t shard, int64_t time_ms, int64_t& waiting_since_ms) {
  const auto look = [&](const SharedState& shared) {
    const int64_t end_ms = shared.lease.tenure.end_ms();
    if (time_ms < end_ms) return Prospect::has_come;
    // A span that starts ahead of the clock can be empty at first.
    return SystemClock::wall_ms() < end_ms ? Prospect::next_renewal : Prospect::none;
  };
  if (!wait_a_moment(waiting_since_ms, look)) fail(lease_too_short(shard, time_ms));
}

}  // namespace snowflake

#include "pg/lease/worker.h"

#include <unistd.h>

#include "core/scanner.h"

#include "pg/lease/registry_client.h"
#include "pg/lease/state.h"
#include "pg/support/clock.h"
#include "pg/support/settings.h"
#include "pg/support/shared_state.h"
#include "pg/support/values.h"

namespace snowflake {
namespace {

constexpr int64_t kEagerIntervalMs = 200;

struct Wish {
  ShardSet shards;
  bool pick_one;

  bool operator==(const Wish&) const = default;
};

Wish configured_wish() {
  if (settings.shard == kShardAuto) return {settings.owned_shards, true};
  if (!trim(settings.shards).empty()) return {settings.owned_shards, false};
  Wish wish{};
  if (settings.shard >= 0) wish.shards[settings.shard] = true;
  return wish;
}

const char* holder_name() {
  std::array<char, 64> host{};
  gethostname(host.data(), host.size() - 1);
  return cluster_name[0] == '\0'
             ? psprintf("%s:%d", host.data(), PostPortNumber)
             : psprintf("%s (%s:%d)", cluster_name, host.data(), PostPortNumber);
}

// Needs the shared lock. Returns how many shards it let go.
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

// Needs the shared lock. Returns how many shards were lost.
int adopt_answer(SharedState& shared, std::span<const LeaseRow> rows, bool pick_one) {
  LeaseState& lease = shared.lease;
  ShardSet granted;
  lease.refusal_count = 0;
  for (const LeaseRow& row : rows) {
    lease.clock_offset_ms = row.clock_offset_ms;
    if (row.held_by != nullptr) {
      if (lease.refusal_count == lease.refusals.size()) continue;
      Refusal& refusal = lease.refusals[lease.refusal_count++];
      refusal = {row.first_shard, row.last_shard, {}};
      strlcpy(refusal.holder.data(), row.held_by, refusal.holder.size());
      continue;
    }
    if (lease.tenure.renew(row.end_ms, row.fence_ms)) ++shared.generation;
    for (int64_t number = row.first_shard; number <= row.last_shard; ++number) {
      std::atomic<int64_t>& start_ms = shared.shards[number].lease_start_ms;
      const int64_t new_start_ms = start_after_grant(start_ms, row.start_ms, row.fence_ms);
      granted[number] = true;
      if (new_start_ms == start_ms) continue;
      ++shared.generation;
      start_ms = new_start_ms;
    }
    if (pick_one) lease.auto_shard_plus_one = row.first_shard + 1;
  }
  return keep_only(shared, granted, true);
}

// One round trip: gives back what is not wished for, renews what is held and asks for the rest.
std::optional<std::span<LeaseRow>> renew(Wish wish) {
  SharedState& shared = shared_state();
  if (const int64_t shard = leased_auto_shard();
      wish.pick_one && shard != kShardAuto && wish.shards[shard]) {
    wish = {ShardSet{}.set(shard), false};
  } else {
    shared.lease.auto_shard_plus_one = 0;
  }

  // The registry hands on what we give back from issued_below_ms, so stop issuing first.
  LWLockAcquire(&shared.lock, LW_EXCLUSIVE);
  keep_only(shared, wish.pick_one ? ShardSet{} : wish.shards, false);
  const int64_t issued_below_ms = shared.issued_below_ms;
  LWLockRelease(&shared.lock);

  const Datum holder_id = DirectFunctionCall1(uuid_out, UUIDPGetDatum(&shared.lease.holder_id));
  const auto rows =
      ask_registry({DatumGetCString(holder_id), holder_name(), ++shared.lease.last_request,
                    &wish.shards, wish.pick_one, issued_below_ms});

  LWLockAcquire(&shared.lock, LW_EXCLUSIVE);
  shared.lease.is_reachable = rows.has_value();
  const int lost = rows ? adopt_answer(shared, *rows, wish.pick_one) : 0;
  LWLockRelease(&shared.lock);
  if (lost > 0) {
    ereport(WARNING, errcode(kShardNotOwned),
            errmsg("snowflake lost %d of its shard leases to another server", lost));
  }
  return rows;
}

// Whether waiting can bring no more: whoever has our shards was heard after we first asked.
bool is_settled(std::span<const LeaseRow> rows, int64_t asking_for_ms) {
  return std::all_of(rows.begin(), rows.end(), [&](const LeaseRow& row) {
    return row.held_by == nullptr || row.silent_ms < asking_for_ms;
  });
}

void keep_leases(MemoryContext round_memory) {
  std::atomic<int64_t>& patient_until_ms = shared_state().lease.patient_until_ms;
  std::optional<Wish> wish;
  int64_t first_answer_ms = 0;
  while (ShutdownRequestPending == 0) {
    apply_reload();
    const int64_t started_ms = SystemClock::monotonic_ms();
    if (wish != configured_wish()) {
      wish = configured_wish();
      patient_until_ms = started_ms + kPatienceMs;
      first_answer_ms = 0;
    }

    const auto rows = renew(*wish);
    const int64_t now_ms = SystemClock::monotonic_ms();
    if (rows && first_answer_ms == 0) first_answer_ms = now_ms;
    if (rows && is_settled(*rows, started_ms - first_answer_ms)) patient_until_ms = now_ms;
    MemoryContextReset(round_memory);

    const int64_t interval_ms = now_ms < patient_until_ms ? kEagerIntervalMs : kRenewalIntervalMs;
    (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                    std::max<int64_t>(started_ms + interval_ms - now_ms, 1),
                    wait_event(Wait::registry));
    ResetLatch(MyLatch);
  }
}

}  // namespace

extern "C" PGDLLEXPORT void snowflake_lease_worker(Datum /*argument*/) {
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
  BackgroundWorkerUnblockSignals();

  // Random for each life of shared memory: a clone has everything else in common with its source.
  LeaseState& lease = shared_state().lease;
  if (lease.last_request == 0 && !pg_strong_random(&lease.holder_id, sizeof lease.holder_id)) {
    elog(ERROR, "could not generate a random identity");
  }

  MemoryContext round_memory =
      AllocSetContextCreate(TopMemoryContext, "snowflake leases", ALLOCSET_DEFAULT_SIZES);
  MemoryContextSwitchTo(round_memory);
  keep_leases(round_memory);

  if (is_connected_to_registry()) renew({});
  // Not 0, which would keep a worker that was stopped by hand from coming back.
  proc_exit(1);
}

void register_lease_worker() {
  BackgroundWorker worker{};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = 1;
  strlcpy(worker.bgw_name, "snowflake lease worker", sizeof worker.bgw_name);
  strlcpy(worker.bgw_library_name, "snowflake", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, "snowflake_lease_worker", sizeof worker.bgw_function_name);
  RegisterBackgroundWorker(&worker);
}

}  // namespace snowflake

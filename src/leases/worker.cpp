// The background worker that leases this server's shards from the registry.
#include <unistd.h>

#include "core/scanner.h"

#include "generator/leased.h"
#include "generator/memory/shared_state.h"
#include "generator/settings/settings.h"
#include "leases/adopt.h"
#include "leases/etcd.h"
#include "leases/registry_rows.h"
#include "support/clock.h"
#include "support/shard_sets.h"
#include "support/values.h"

namespace snowflake {
namespace {

constexpr int64_t kEagerIntervalMs = 200;

struct Wanted {
  ShardSet shards;
  bool pick_one;

  bool operator==(const Wanted&) const = default;
};

Wanted configured_shards() {
  if (settings.shard == kShardAuto) return {settings.owned_shards, true};
  if (!trim(settings.shards).empty()) return {settings.owned_shards, false};
  Wanted wanted{};
  add_shards(wanted.shards, settings.numbered_shards);
  return wanted;
}

const char* holder_name() {
  std::array<char, 64> host{};
  gethostname(host.data(), host.size() - 1);
  return cluster_name[0] == '\0'
             ? psprintf("%s:%d", host.data(), PostPortNumber)
             : psprintf("%s (%s:%d)", cluster_name, host.data(), PostPortNumber);
}

// An outage is logged once, not once a second.
void log_outcome(const char* failure) {
  static std::array<char, 256> last_failure;  // empty while all is well
  if (failure == nullptr && last_failure[0] != '\0') {
    ereport(LOG, errmsg("snowflake has reached the registry again"));
  }
  if (failure != nullptr && strncmp(last_failure.data(), failure, last_failure.size() - 1) != 0) {
    ereport(WARNING, errcode(ERRCODE_CONNECTION_FAILURE),
            errmsg("snowflake could not renew its leases: %s", failure));
  }
  strlcpy(last_failure.data(), failure == nullptr ? "" : failure, last_failure.size());
}

// One round trip: gives back what is not wanted, renews what is held and asks for the rest.
Reply renew(Wanted wanted) {
  LeaseState& lease = shared_state().lease;
  if (const int64_t shard = leased_auto_shard();
      wanted.pick_one && shard != kShardAuto && wanted.shards.test(shard)) {
    wanted = {ShardSet{}.set(shard), false};
  } else {
    lease.auto_shard_plus_one = 0;
  }

  const int64_t issued_below_ms = stop_issuing_but(wanted.pick_one ? ShardSet{} : wanted.shards);
  const LeaseRequest request{lease.holder_id,        to_holder_name(holder_name()),
                             ++lease.last_request,   to_ranges(wanted.shards),
                             wanted.pick_one,        settings.lease_period_ms,
                             SystemClock::wall_ms(), issued_below_ms};
  const Reply reply = uses_etcd() ? ask_etcd(request) : ask_postgres(request);
  log_outcome(reply.failure);
  if (const int lost = adopt(reply, wanted.pick_one); lost > 0) {
    ereport(WARNING, errcode(kShardNotOwned),
            errmsg("snowflake lost %d of its shard leases to another server", lost),
            errhint("The registry's view snowflake_leases shows which server has them."));
  }
  return reply;
}

// Whether waiting can bring no more: our spans have time in them, which those behind a new fence
// lack at first, and whoever has our other shards was heard after we first asked.
bool is_settled(std::span<const LeaseRow> rows, int64_t asking_for_ms) {
  return std::all_of(rows.begin(), rows.end(), [&](const LeaseRow& row) {
    return row.is_granted ? row.end_ms > std::max(row.start_ms, row.fence_ms)
                          : row.silent_ms < asking_for_ms;
  });
}

bool should_give_back(std::span<const LeaseRow> rows) {
  const int64_t now_ms = SystemClock::wall_ms();
  int64_t position_ms = std::max<int64_t>(now_ms, shared_state().issued_below_ms);
  int64_t end_ms = 0;
  for (const LeaseRow& row : rows) {
    if (!row.is_granted) continue;
    position_ms = std::max({position_ms, now_ms - row.clock_offset_ms, row.start_ms, row.fence_ms});
    end_ms = row.end_ms;
  }
  return has_unused_future(end_ms, position_ms, settings.lease_period_ms);
}

void keep_leases(MemoryContext round_memory) {
  LeaseState& lease = shared_state().lease;
  std::optional<Wanted> wanted;
  int64_t first_answer_ms = INT64_MAX;
  while (ShutdownRequestPending == 0) {
    MemoryContextReset(round_memory);
    apply_reload();
    const int64_t started_ms = SystemClock::monotonic_ms();
    if (wanted != configured_shards()) {
      wanted = configured_shards();
      lease.asking_until_ms = started_ms + kAskingMs;
      lease.has_worker = true;
      first_answer_ms = INT64_MAX;
    }

    const Reply reply = renew(*wanted);
    const int64_t now_ms = SystemClock::monotonic_ms();
    if (reply.failure == nullptr) {
      first_answer_ms = std::min(first_answer_ms, now_ms);
      if (is_settled(reply.rows, started_ms - first_answer_ms)) lease.asking_until_ms = now_ms;
    }
    if (should_give_back(reply.rows)) {
      ereport(LOG, errmsg("snowflake gives back lease time that is far ahead of the clocks"));
      lease.asking_until_ms = now_ms + kAskingMs;
      if (renew({}).failure == nullptr) continue;
    }

    const bool is_asking = now_ms < lease.asking_until_ms;
    const int64_t interval_ms = is_asking ? kEagerIntervalMs : kRenewalIntervalMs;
    (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                    std::max<int64_t>(started_ms + interval_ms - now_ms, 1),
                    wait_event(Wait::registry));
    ResetLatch(MyLatch);
  }
}

}  // namespace

extern "C" PGDLLEXPORT void snowflake_run_lease_worker() {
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

  if (lease.is_reachable) renew({});
  // Not 0, which would keep a worker that was stopped by hand from coming back.
  proc_exit(1);
}

}  // namespace snowflake

#include "leases/etcd/store.h"

#include <algorithm>
#include <random>
#include <thread>

#include "core/lease.h"

#include "leases/etcd/failure.h"

namespace snowflake::etcd {
namespace {

constexpr int kAttempts = 6;
constexpr int64_t kLookIntervalMs = 5000;
constexpr int64_t kLongestPeriodMs = 3'600'000;

// Servers that start together would otherwise collide again and again.
template <typename Attempt>
Decision until_written(Attempt attempt) {
  for (int count = 0; count < kAttempts; ++count) {
    if (count > 1) {
      std::this_thread::sleep_for(
          std::chrono::milliseconds(std::random_device()() % (8U << count)));
    }
    if (const std::optional<Decision> decision = attempt()) return *decision;
  }
  throw Failure("other servers changed the registry during each attempt. Try again");
}

// The fence must be above the lost grants of all holders, whose periods may be longer than ours.
int64_t longest_period_ms(const Snapshot& snapshot, int64_t own_ms) {
  for (const Holder& holder : snapshot.holders) {
    own_ms = std::max(own_ms, holder.end_ms - holder.heard_ms - kLeaseSlackMs);
  }
  return std::min(own_ms, kLongestPeriodMs);
}

HolderId holder_of(const Snapshot& snapshot, int32_t shard) {
  for (const ShardRun& run : snapshot.runs) {
    if (shard >= run.shards.first && shard <= run.shards.last) return run.holder;
  }
  return kNobody;
}

}  // namespace

void Store::watch_for_restore() {
  if (revision_ != 0 && (client_.cluster_id() != cluster_id_ || client_.revision() < revision_)) {
    has_lost_writes_ = true;
  }
  cluster_id_ = client_.cluster_id();
  revision_ = client_.revision();
}

void Store::load() {
  knows_only_own_part_ = false;
  known_ = read_keys(client_);
  watch_for_restore();
  if (has_seen_fence_ && known_.fence_revision == 0) has_lost_writes_ = true;
}

std::optional<Decision> Store::try_lease(const LeaseRequest& request, Arena arena) {
  if (has_lost_writes_ || !knows_only_own_part_ || !is_plain_renewal(known_.state(), request)) {
    load();
  }
  for (Holder& holder : known_.holders) {
    if (holder.id != request.holder) continue;
    if (holder.last_request < confirmed_request_) has_lost_writes_ = true;
    // It was written, and the reply was lost. To carry a request out twice does no harm.
    if (holder.last_request == request.number) --holder.last_request;
  }
  known_.needs_fence |= has_lost_writes_;

  const RegistryClock clock = client_.clock(
      known_.needs_fence ? longest_period_ms(known_, request.period_ms) : request.period_ms);
  const Decision decision = decide(known_.state(), request, clock, arena);
  if (decision.verdict == Verdict::clock_contradicted) {
    throw Failure(
        "etcd was restored, and its clock is too far from this server's to set a fence. Correct "
        "the clock that is wrong");
  }
  if (decision.verdict != Verdict::decided) throw Failure("the request is out of date");

  knows_only_own_part_ = false;
  const bool is_written = write_keys(client_, known_, decision.state, request.holder);
  if (is_written) has_lost_writes_ = false;
  watch_for_restore();
  if (!is_written || has_lost_writes_) return std::nullopt;

  has_seen_fence_ = known_.fence_revision != 0;
  confirmed_request_ = find_holder(known_.holders, request.holder) != nullptr ? request.number : 0;
  std::erase_if(known_.holders, [&](const Holder& h) { return h.id != request.holder; });
  std::erase_if(known_.runs, [&](const ShardRun& run) { return run.holder != request.holder; });
  knows_only_own_part_ = true;
  return decision;
}

Decision Store::lease(const LeaseRequest& request, Arena arena) {
  return until_written([&] { return try_lease(request, arena); });
}

Decision Store::revoke(int32_t shard, bool forget_future, int64_t period_ms, Arena arena) {
  std::optional<HolderId> holder;
  return until_written([&]() -> std::optional<Decision> {
    load();
    // The shard has changed hands, perhaps by a write of ours whose reply was lost.
    if (holder && *holder != holder_of(known_, shard)) return {{Verdict::decided, known_.state()}};
    holder = holder_of(known_, shard);
    const Decision decision =
        snowflake::revoke(known_.state(), shard, forget_future, client_.clock(period_ms), arena);
    if (decision.verdict != Verdict::decided) return decision;
    return write_keys(client_, known_, decision.state, *holder) ? std::optional{decision}
                                                                : std::nullopt;
  });
}

RegistryState Store::read() {
  load();
  return known_.state();
}

bool Store::keeps_old_revisions() {
  if (monotonic_ms() >= next_look_ms_) {
    next_look_ms_ = monotonic_ms() + kLookIntervalMs;
    const int64_t old_revision = revision_ - client_.address().max_revisions;
    keeps_old_revisions_ =
        old_revision > 0 && client_.has_revision(client_.address().prefix + "fence", old_revision);
  }
  return keeps_old_revisions_;
}

}  // namespace snowflake::etcd

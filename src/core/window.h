// The window: what one backend may issue without asking anyone, and the steps that an ID takes
// before it leaves. src/generator/README.md walks through them.
#pragma once

#include "core/generator.h"
#include "core/horizon.h"
#include "core/lease.h"
#include "core/shard_list.h"

namespace snowflake {

// What the layout and the settings say.
struct Configuration {
  Rules rules;
  int64_t max_jump_ms;
  bool is_leased;
};

template <typename T>
concept WindowHost = Clock<T> && HorizonStore<T> && requires(T host, int64_t time_ms) {
  // Called after the horizon has been read. It holds until is_stale().
  { host.configure() } -> std::same_as<Configuration>;
  { host.is_stale() } -> std::same_as<bool>;
  { host.lease_span(time_ms) } -> std::same_as<Span>;
  host.save_clock_guard();
};

template <WindowHost Host>
class Window {
 public:
  Host host;

  const Grid& grid() const { return config_.rules.grid; }
  // A time that this database is known to have reached.
  int64_t reached_ms() const { return std::max(floor_ms_, covered_ms_); }

  bool needs_opening() const { return !is_open_ || host.is_stale() || is_revoked(); }

  void open() {
    close();
    shared_ = &host.shared();
    // Before the state that it guards, so that a change in between is noticed.
    generation_ = shared_->generation;
    host.lock(true);
    const KnownHorizon known = observe_horizon(host, host.read());
    host.unlock();

    config_ = host.configure();
    floor_ms_ = known.floor_ms;
    covered_ms_ = 0;
    adopt(known, 0);
    if (config_.is_leased) refresh_lease(host.wall_us() / 1000);
    is_open_ = true;
  }

  // One try for up to `count` IDs of one tick and one shard, which may leave if the outcome is
  // `claimed`. The window must be open.
  Claim issue(ShardRange shards, int64_t count, bool gives_way) {
    const Claim claim = claim_in_range(shards, count, gives_way);
    const Claim again{Outcome::try_again, claim.now_ms};
    if (claim.outcome == Outcome::clock_jumped && refresh_clock_limit()) return again;
    if (claim.outcome == Outcome::past_lease && refresh_lease(claim.time_ms)) return again;
    if (claim.outcome != Outcome::claimed) return claim;

    if (claim.time_ms >= renew_ms_ && !cover(claim.time_ms)) return again;
    if (is_revoked()) return again;
    if (claim.behind_ms == 0) {
      tick_ = OpenTick::of(grid().layout, claim);
      range_ = shards;
      shard_in_range_ = claim.shard;
    }
    return claim;
  }

  // One compare-and-swap, inside a tick in which issue() has succeeded. kNoId if the call is in any
  // way unusual.
  [[gnu::always_inline]] int64_t issue_quickly(int64_t shard_number, int64_t now_us) {
    if (!tick_.holds(now_us) || host.is_stale()) [[unlikely]] {
      return kNoId;
    }
    auto& shard = shared_->shards[shard_number];
    if (config_.is_leased) {
      const int64_t lease_start_ms = shard.lease_start_ms;
      if (lease_start_ms == 0 || lease_start_ms > tick_.start_ms) return kNoId;
    }
    const int64_t id = claim_in_tick(shard, shard_number, grid(), tick_);
    return is_revoked() ? kNoId : id;
  }

  // The same for a range: it goes on with the shard that issue() last took.
  [[gnu::always_inline]] int64_t issue_quickly(ShardRange shards, int64_t now_us) {
    // If the first shard has gone on to a later tick, another caller may have a larger ID already.
    if (shards != range_ || Word{shared_->shards[shards.first].word}.time_ms() != tick_.start_ms) {
      return kNoId;
    }
    return issue_quickly(shard_in_range_, now_us);
  }

 private:
  static constexpr int64_t kRetryMs = kHorizonStepMs / 16;

  bool is_revoked() const { return shared_->generation != generation_; }

  void close() {
    is_open_ = false;
    tick_ = {};
  }

  // The first shard sets the tick. The others only add to a tick that it has spent, in the order of
  // their numbers, and so the IDs ascend.
  Claim claim_in_range(ShardRange shards, int64_t count, bool gives_way) {
    Request request{shards.first, floor_ms_, count, gives_way, shards.last > shards.first};
    for (int32_t number = shards.first; config_.is_leased && number <= shards.last; ++number) {
      const int64_t start_ms = shared_->shards[number].lease_start_ms;
      if (start_ms == 0) return {.outcome = Outcome::not_leased, .now_ms = 0, .shard = number};
      if (number == shards.first) request.floor_ms = std::max(floor_ms_, start_ms);
    }
    auto& first = shared_->shards[shards.first];
    Claim claim = claim_ids(first, config_.rules, request, host);
    if (claim.outcome != Outcome::tick_spent) return claim;

    for (int32_t number = shards.first + 1; number <= shards.last; ++number) {
      auto& shard = shared_->shards[number];
      if (claim_same_tick(shard, grid(), {number, shard.lease_start_ms, count}, claim))
        return claim;
    }
    request.has_more_shards = false;
    return claim_ids(first, config_.rules, request, host);
  }

  // Puts a durable horizon above time_ms. If false, the IDs claimed at that time must be dropped.
  // They are claimed first and covered after. The other way round, a flush or a standby that takes
  // longer than a step would leave every new horizon already behind the clock.
  bool cover(int64_t time_ms) {
    const bool must_wait = time_ms >= covered_ms_;
    if (!host.lock(must_wait)) {
      try_later(time_ms);
      return true;
    }
    const StoredHorizon stored = host.read();
    KnownHorizon known = observe_horizon(host, stored);
    // A claim from before snowflake_reset_horizon() must not bring its time back.
    if (known.must_move(time_ms) && !is_revoked()) {
      known = move_horizon(host, stored, time_ms + kHorizonStepMs);
    }
    host.unlock();

    if (must_wait) host.make_durable(known.lsn);
    if (known.floor_ms > floor_ms_ || host.is_stale()) {
      close();
      return false;
    }
    adopt(known, time_ms);
    return time_ms < covered_ms_;
  }

  void adopt(const KnownHorizon& known, int64_t time_ms) {
    if (known.is_intact && host.is_durable(known.lsn)) {
      covered_ms_ = known.written_ms;
      renew_ms_ = known.halfway_ms();
    } else {
      try_later(time_ms);
    }
    refresh_clock_limit();
  }

  void try_later(int64_t time_ms) { renew_ms_ = std::min(covered_ms_, time_ms + kRetryMs); }

  // These two return whether the new limit lets the time pass.

  bool refresh_clock_limit() {
    auto& guard = shared_->clock_guard;
    const ClockReading now{host.wall_us() / 1000, host.monotonic_us() / 1000};
    int64_t& limit_ms = config_.rules.clock_limit_ms;
    limit_ms = guard.limit_ms(now, reached_ms(), config_.max_jump_ms, grid().start_ms);
    if (now.wall_ms > limit_ms) return false;
    if (guard.accept(now) > guard.kRoundingMs) host.save_clock_guard();
    return true;
  }

  bool refresh_lease(int64_t time_ms) {
    const Span span = host.lease_span(time_ms);
    tick_ = {};
    floor_ms_ = std::max(floor_ms_, span.start_ms);
    config_.rules.lease_end_ms = span.end_ms;
    return time_ms < span.end_ms;
  }

  std::remove_reference_t<decltype(host.shared())>* shared_ = nullptr;
  uint64_t generation_ = 0;
  Configuration config_{};
  OpenTick tick_{};
  ShardRange range_{};  // of the call that opened the tick
  int64_t shard_in_range_ = 0;
  int64_t floor_ms_ = 0;
  int64_t covered_ms_ = 0;  // a durable horizon
  int64_t renew_ms_ = 0;    // an ID of this time or later calls cover() before it leaves
  bool is_open_ = false;
};

}  // namespace snowflake

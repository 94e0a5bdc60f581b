// The generator: one compare-and-swap on a shard's word claims IDs. The word only grows, so no
// two claims overlap, whatever the clock says.
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdint>

#include "core/clock_guard.h"
#include "core/horizon.h"
#include "core/layout.h"

namespace snowflake {

template <typename T>
concept Clock = requires(T clock) {
  { clock.wall_us() } -> std::same_as<int64_t>;
  { clock.monotonic_us() } -> std::same_as<int64_t>;
};

// The start of the tick in use, and the next sequence in it. Unix time, so that databases with
// different layouts can share a word.
struct Word {
  static constexpr int kSequenceBits = 21;
  static constexpr int64_t kMaxPerTick = int64_t{1} << (kSequenceBits - 1);
  static constexpr int64_t kEndMs = int64_t{1} << (64 - kSequenceBits);  // in the year 2248

  uint64_t bits;

  static Word of(int64_t time_ms, int64_t next_sequence) noexcept {
    return {static_cast<uint64_t>(time_ms) << kSequenceBits | static_cast<uint64_t>(next_sequence)};
  }
  int64_t time_ms() const noexcept { return static_cast<int64_t>(bits >> kSequenceBits); }
  int64_t next_sequence() const noexcept {
    return static_cast<int64_t>(bits & ((1U << kSequenceBits) - 1));
  }
};

// One cache line. All zeroes is a shard that was never used. The simulation brings an Atomic of
// its own, to switch between callers at each read and write.
template <template <typename> typename Atomic>
struct alignas(64) BasicShard {
  Atomic<uint64_t> word;
  Atomic<int64_t> lease_start_ms;  // 0 if not leased
  Atomic<int64_t> borrowed_at_ms;  // monotonic: when `continue` last took a tick
  Atomic<int64_t> issued_before;   // changes once a tick; the word counts the rest
  Atomic<int64_t> sequence_waits;
  Atomic<int64_t> clock_rollbacks;
  Atomic<int64_t> largest_rollback_ms;
  Atomic<int32_t> lease_losses;
  Atomic<bool> is_behind;  // so that a rollback counts once, however many calls see it

  // Takes `count` sequences from `from` on, if the word is still `seen`. If not, updates `seen`.
  bool advance(Word& seen, Word from, int64_t count) noexcept {
    uint64_t bits = seen.bits;  // unlike a member, it stays in a register
    if (!word.compare_exchange_strong(bits, from.bits + count)) [[unlikely]] {
      seen.bits = bits;
      return false;
    }
    if (seen.bits != from.bits && seen.next_sequence() != from.next_sequence()) [[unlikely]] {
      issued_before += seen.next_sequence() - from.next_sequence();
    }
    return true;
  }

  int64_t issued() const noexcept { return issued_before + Word{word}.next_sequence(); }

  void reset_statistics() noexcept {
    issued_before = -Word{word}.next_sequence();
    sequence_waits = clock_rollbacks = largest_rollback_ms = lease_losses = 0;
    is_behind = false;
  }

  // Gives up the promise that the word only grows. Floors must take its place first.
  void forget() noexcept { issued_before += Word{word.exchange(0)}.next_sequence(); }
};
using Shard = BasicShard<std::atomic>;
static_assert(sizeof(Shard) == 64 && std::atomic<int64_t>::is_always_lock_free);

enum class RollbackPolicy { keep_going, wait, refuse };

// What a layout means to the generator, worked out once.
struct Grid {
  Layout layout;
  int64_t start_ms;
  int64_t end_ms;
  int64_t per_tick;
  int64_t carry_mask;

  static constexpr Grid of(const Layout& layout) noexcept {
    const int64_t per_tick = std::min(layout.sequence_count(), Word::kMaxPerTick);
    return {layout, std::max<int64_t>(layout.epoch_ms, kMaxTickMs),
            std::min(layout.end_ms(), Word::kEndMs), per_tick, (per_tick - 1) / 8};
  }

  // Starting each tick at 0 would make id % 16 constant at low rates. After a busy tick it does
  // not, and the whole range is needed: COPY takes 1,000 IDs at a go.
  int64_t first_sequence(Word last) const noexcept {
    return last.next_sequence() > per_tick / 2 ? 0 : last.next_sequence() & carry_mask;
  }
};

struct Rules {
  Grid grid;
  RollbackPolicy policy = RollbackPolicy::keep_going;
  int64_t max_wait_ms = 0;
  int64_t max_lead_ms = 0;
  int64_t clock_limit_ms = INT64_MAX;  // a later clock has jumped
  int64_t lease_end_ms = INT64_MAX;    // an ID's time must be below this
};

struct Request {
  int64_t shard;
  int64_t floor_ms = 0;  // an ID's time must be at or above this
  int64_t count = 1;
  // A batch takes a whole tick at once, so it lets single callers wake first. It does so once for
  // each claim, or one of them could starve it in turn.
  bool gives_way = false;
  bool has_more_shards = false;  // if so, a spent tick is reported, and not left for the next
};

enum class Outcome {
  claimed,
  tick_spent,  // another shard may still have IDs in the claim's tick
  wait_for_tick,
  wait_for_clock,
  before_epoch,
  time_used_up,
  clock_behind,
  clock_jumped,
  past_lease,
  not_leased,
  try_again,  // nothing is wrong, but what the claim went by has changed
};

struct Claim {
  Outcome outcome;
  int64_t now_ms;
  int64_t time_ms = 0;    // of the IDs that were claimed, or wanted
  int64_t behind_ms = 0;  // above zero if the clock was rolled back
  int64_t wait_us = 0;
  int64_t first_id = 0;
  int64_t count = 0;
  int64_t shard = 0;  // of the IDs, or the one that is not leased
};

namespace detail {

struct Position {
  int64_t time_ms;
  int64_t sequence;
  bool follows_spent_tick;
};

// The first unused position that is below neither the clock nor the floor.
inline Position next_position(Word word, const Grid& grid, int64_t now_ms,
                              int64_t floor_ms) noexcept {
  const Layout& layout = grid.layout;
  const int64_t time_ms =
      layout.tick_start(std::max({now_ms, floor_ms + layout.tick_ms - 1, word.time_ms()}));
  if (time_ms > word.time_ms()) return {time_ms, grid.first_sequence(word), false};
  // A word in the middle of our tick is another layout's, and hides how much of the tick we used.
  if (time_ms == word.time_ms() && word.next_sequence() < grid.per_tick) {
    return {time_ms, word.next_sequence(), false};
  }
  return {time_ms + layout.tick_ms, 0, true};
}

// A lead is no rollback, and neither is a floor that a restart left one step ahead.
inline int64_t rollback_ms(Word word, const Rules& rules, int64_t now_ms,
                           int64_t floor_ms) noexcept {
  const bool behind =
      std::max(word.time_ms(), floor_ms - kHorizonStepMs) > now_ms + rules.max_lead_ms;
  return behind ? std::max(word.time_ms(), floor_ms) - now_ms : 0;
}

// Applies the policy; `claimed` means go ahead.
template <Clock C>
Claim meet_rollback(auto& shard, const Rules& rules, Claim claim, bool needs_new_tick,
                    C& clock) noexcept {
  if (!shard.is_behind.exchange(true)) ++shard.clock_rollbacks;
  raise_to(shard.largest_rollback_ms, claim.behind_ms);

  if (rules.policy != RollbackPolicy::keep_going) {
    const bool waits = rules.policy == RollbackPolicy::wait && claim.behind_ms <= rules.max_wait_ms;
    claim.outcome = waits ? Outcome::wait_for_clock : Outcome::clock_behind;
    claim.wait_us = (claim.behind_ms - rules.max_lead_ms) * 1000;
  } else if (needs_new_tick) {
    // At most one tick per real tick, so the word never pulls further away from the clock.
    const int64_t tick_us = rules.grid.layout.tick_ms * int64_t{1000};
    const int64_t real_us = clock.monotonic_us();
    const int64_t real_tick_ms = (real_us - real_us % tick_us) / 1000;
    int64_t last_ms = shard.borrowed_at_ms;
    if (last_ms >= real_tick_ms ||
        !shard.borrowed_at_ms.compare_exchange_strong(last_ms, real_tick_ms)) {
      claim.outcome = Outcome::wait_for_tick;
      claim.wait_us = tick_us - real_us % tick_us;
    }
  }
  return claim;
}

}  // namespace detail

// Claims up to request.count IDs of one tick, or says why not. Only a claim changes the word.
template <Clock C>
Claim claim_ids(auto& shard, const Rules& rules, const Request& request, C& clock) noexcept {
  const Grid& grid = rules.grid;
  int64_t now_us = clock.wall_us();
  Word word{shard.word.load()};
  for (;;) {
    // Only a reading taken after the word can tell a rollback from our own delay.
    if (word.time_ms() * 1000 > now_us) now_us = clock.wall_us();
    const int64_t now_ms = now_us / 1000;
    if (now_ms < grid.start_ms) return {Outcome::before_epoch, now_ms};

    const auto next = detail::next_position(word, grid, now_ms, request.floor_ms);
    if (next.time_ms >= grid.end_ms) return {Outcome::time_used_up, now_ms, next.time_ms};
    if (now_ms > rules.clock_limit_ms) return {Outcome::clock_jumped, now_ms};
    if (next.time_ms >= rules.lease_end_ms) return {Outcome::past_lease, now_ms, next.time_ms};

    Claim claim{Outcome::claimed, now_ms, next.time_ms,
                detail::rollback_ms(word, rules, now_ms, request.floor_ms)};
    if (next.follows_spent_tick && request.has_more_shards) [[unlikely]] {
      if (claim.behind_ms > 0) claim = detail::meet_rollback(shard, rules, claim, false, clock);
      if (claim.outcome == Outcome::claimed) claim.outcome = Outcome::tick_spent;
      claim.time_ms -= grid.layout.tick_ms;
      return claim;
    }
    if (claim.behind_ms > 0) {
      claim = detail::meet_rollback(shard, rules, claim, next.follows_spent_tick, clock);
    } else if (next.time_ms > now_ms + rules.max_lead_ms) {
      claim.outcome = next.follows_spent_tick ? Outcome::wait_for_tick : Outcome::wait_for_clock;
      claim.wait_us = (next.time_ms - rules.max_lead_ms) * 1000 - now_us;
    }
    if (claim.outcome == Outcome::wait_for_tick) {
      ++shard.sequence_waits;
      if (request.gives_way) claim.wait_us += grid.layout.tick_ms * 1000 / 4;
    }
    if (claim.outcome != Outcome::claimed) return claim;

    claim.count = std::min(request.count, grid.per_tick - next.sequence);
    if (!shard.advance(word, Word::of(next.time_ms, next.sequence), claim.count)) continue;

    if (claim.behind_ms == 0) shard.is_behind.store(false, std::memory_order_relaxed);
    claim.first_id = grid.layout.compose({next.time_ms, request.shard, next.sequence});
    claim.shard = request.shard;
    return claim;
  }
}

// Turns a claim whose tick was spent into one of that same tick on another shard. False if that
// shard has spent or passed the tick too. A later tick would not do: the next ID of the range's
// first shard could be below it.
bool claim_same_tick(auto& shard, const Grid& grid, const Request& request, Claim& claim) noexcept {
  for (Word word{shard.word.load()};;) {
    const auto next = detail::next_position(word, grid, claim.time_ms, request.floor_ms);
    if (next.time_ms != claim.time_ms) return false;
    claim.count = std::min(request.count, grid.per_tick - next.sequence);
    if (!shard.advance(word, Word::of(next.time_ms, next.sequence), claim.count)) continue;
    claim.outcome = Outcome::claimed;
    claim.first_id = grid.layout.compose({next.time_ms, request.shard, next.sequence});
    claim.shard = request.shard;
    return true;
  }
}

// A tick in which claim_ids has succeeded with a healthy clock. While the rules stay as they were,
// they hold for the rest of that tick, on any shard. If a burst has taken the tick ahead of the
// clock, they hold for the clock's millisecond, on a shard that is in it. All zeroes is no tick.
struct OpenTick {
  int64_t start_ms;
  int64_t first_id;  // of shard 0
  int64_t since_us;
  uint64_t length_us;
  bool is_ahead;

  static OpenTick of(const Layout& layout, const Claim& claim) noexcept {
    const bool is_ahead = claim.time_ms > claim.now_ms;
    return {claim.time_ms, layout.compose({claim.time_ms, 0, 0}),
            std::min(claim.time_ms, claim.now_ms) * 1000,
            (is_ahead ? 1 : layout.tick_ms) * uint64_t{1000}, is_ahead};
  }

  bool holds(int64_t now_us) const noexcept {
    return static_cast<uint64_t>(now_us - since_us) < length_us;
  }
};

// Not std::optional, whose flag the compiler passes through memory, at a cost that shows.
inline constexpr int64_t kNoId = -1;

// The short way to one ID while the tick holds: what claim_ids would give. kNoId if the
// shard has spent or passed the tick.
[[gnu::always_inline]] inline int64_t claim_in_tick(auto& shard, int64_t shard_number,
                                                    const Grid& grid,
                                                    const OpenTick& tick) noexcept {
  const uint64_t first_word = Word::of(tick.start_ms, 0).bits;
  for (Word word{shard.word};;) {
    uint64_t sequence = word.bits - first_word;
    if (sequence >= static_cast<uint64_t>(grid.per_tick)) [[unlikely]] {
      if (word.bits >= first_word || tick.is_ahead || shard.is_behind) return kNoId;
      sequence = grid.first_sequence(word);
    }
    if (shard.advance(word, Word{first_word + sequence}, 1)) [[likely]] {
      return tick.first_id | shard_number << grid.layout.shard_shift() |
             static_cast<int64_t>(sequence) << grid.layout.sequence_shift();
    }
  }
}

}  // namespace snowflake

// The registry's decisions: from a state, a request and a time to a new state and an answer.
// A store only reads and writes that state atomically.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/shard_list.h"

namespace snowflake {

using HolderId = std::array<unsigned char, 16>;  // a UUID
using HolderName = std::array<char, 160>;

inline constexpr HolderId kNobody{};

// No time is further from 1970, so sums of a few cannot overflow.
inline constexpr int64_t kMaxRegistryMs = int64_t{1} << 52;

// One decision changes at most this many other holders, so that it fits in a transaction of etcd.
inline constexpr size_t kMaxOthersChanged = 50;

struct Holder {
  HolderId id;
  HolderName name;
  int64_t last_request;
  int64_t end_ms;  // of all its spans, so that a renewal changes nothing but this record
  int64_t heard_ms;
  int64_t clock_offset_ms;

  bool operator==(const Holder&) const = default;
};

// Neighbouring shards of which the same is true.
struct ShardRun {
  ShardRange shards;
  HolderId holder;
  int64_t start_ms;  // of the holder's span, or with no holder, of the next one's
  HolderId revoked;  // who may not have them again

  bool operator==(const ShardRun&) const = default;
};

struct RegistryState {
  std::span<const Holder> holders;  // by id
  std::span<const ShardRun> runs;   // by shard
  int64_t fence_ms;                 // grants that were lost end at or before this
  bool needs_fence;                 // grants may have been lost since the fence was set
};

struct RegistryClock {
  int64_t now_ms;
  int64_t serving_since_ms;
  int64_t period_ms;        // the longest that it grants
  int64_t most_lag_ms = 0;  // how far now_ms may be behind, where the clock is read from afar
};

// Gives back the holder's shards that it no longer wants, renews the others, and asks for the rest.
struct LeaseRequest {
  HolderId holder;
  HolderName name;
  int64_t number;
  std::span<const ShardRange> wanted;  // ascending, and no two touch
  bool pick_one;
  int64_t period_ms;
  int64_t clock_ms;
  int64_t issued_below_ms;
};

// The answer has every wanted shard, in rows.
struct LeaseRow {
  ShardRange shards;
  int64_t start_ms;
  int64_t end_ms;
  int64_t fence_ms;
  int64_t clock_offset_ms;  // the asker's clock less the registry's
  int64_t silent_ms;
  bool is_granted;
  HolderName held_by;  // if not granted
};

enum class Verdict {
  decided,
  out_of_date,         // it came late, and might give back a shard that is in use again
  clock_contradicted,  // a fence is needed, and nobody bears out the registry's clock
  not_leased,          // there is nothing to revoke
};

struct Decision {
  Verdict verdict;
  RegistryState state;
  std::span<const LeaseRow> rows{};
};

// Zeroed memory that lasts as long as the caller needs a decision. The caller frees it all at once.
struct Arena {
  void* (*allocate)(void* context, size_t bytes);
  void* context;

  template <typename T>
  std::span<T> take(size_t count) const {
    return {static_cast<T*>(allocate(context, count * sizeof(T))), count};
  }
};

Decision decide(const RegistryState& state, const LeaseRequest& request, const RegistryClock& clock,
                Arena arena);

Decision revoke(const RegistryState& state, int32_t shard, bool forget_future,
                const RegistryClock& clock, Arena arena);

// `own` is the fence, one holder and its runs. If this is true, then that part of the state is
// enough to decide on, and only the holder's record changes.
bool is_plain_renewal(const RegistryState& own, const LeaseRequest& request) noexcept;

// Whether what a store has read is in order and in range, as all of the above assume.
bool is_sound(const RegistryState& state) noexcept;

// Null if there is none.
const Holder* find_holder(std::span<const Holder> holders, const HolderId& id) noexcept;

}  // namespace snowflake

#include "core/registry_runs.h"

#include <algorithm>
#include <cstdlib>

#include "core/shard_list.h"

namespace snowflake {
namespace {

constexpr auto kLastShard = static_cast<int32_t>(kMaxShards - 1);

bool continues(const ShardRun& run, const ShardRun& next) noexcept {
  return run.shards.last + 1 == next.shards.first && run.holder == next.holder &&
         run.start_ms == next.start_ms && run.revoked == next.revoked;
}

bool is_time(int64_t time_ms) noexcept {
  return time_ms >= -kMaxRegistryMs && time_ms <= kMaxRegistryMs;
}

}  // namespace

const Holder* find_holder(std::span<const Holder> holders, const HolderId& id) noexcept {
  const auto found =
      std::lower_bound(holders.begin(), holders.end(), id,
                       [](const Holder& holder, const HolderId& key) { return holder.id < key; });
  return found != holders.end() && found->id == id ? &*found : nullptr;
}

std::span<Piece> cut(std::span<const ShardRun> runs, std::span<const ShardRange> wanted,
                     Arena arena) {
  const std::span<Piece> pieces = arena.take<Piece>(2 * (runs.size() + wanted.size()) + 1);
  size_t count = 0;
  for (int32_t first = 0; first <= kLastShard;) {
    if (!runs.empty() && runs.front().shards.last < first) runs = runs.subspan(1);
    if (!wanted.empty() && wanted.front().last < first) wanted = wanted.subspan(1);

    int32_t last = kLastShard;
    const auto is_inside = [&](const ShardRange& range) {
      last = std::min(last, range.first <= first ? range.last : range.first - 1);
      return range.first <= first;
    };
    Piece& piece = pieces[count++];
    if (!runs.empty() && is_inside(runs.front().shards)) piece = {runs.front(), false};
    piece.is_wanted = !wanted.empty() && is_inside(wanted.front());
    piece.shards = {first, last};
    first = last + 1;
  }
  return pieces.first(count);
}

RegistryState join(std::span<const Piece> pieces, std::span<const Holder> holders, int64_t fence_ms,
                   Arena arena) {
  const std::span<ShardRun> runs = arena.take<ShardRun>(pieces.size());
  const std::span<bool> has_shard = arena.take<bool>(holders.size());
  size_t run_count = 0;
  for (const ShardRun& piece : pieces) {
    if (const Holder* holder = find_holder(holders, piece.holder)) {
      has_shard[holder - holders.data()] = true;
    }
    if (piece == ShardRun{piece.shards, kNobody, 0, kNobody}) continue;
    if (run_count > 0 && continues(runs[run_count - 1], piece)) {
      runs[run_count - 1].shards.last = piece.shards.last;
    } else {
      runs[run_count++] = piece;
    }
  }

  const std::span<Holder> kept = arena.take<Holder>(holders.size());
  size_t holder_count = 0;
  for (size_t i = 0; i < holders.size(); ++i) {
    if (has_shard[i]) kept[holder_count++] = holders[i];
  }
  return {kept.first(holder_count), runs.first(run_count), fence_ms, false};
}

bool is_plain_renewal(const RegistryState& own, const LeaseRequest& request) noexcept {
  if (own.needs_fence || own.holders.size() != 1 || own.runs.empty() || request.pick_one) {
    return false;
  }
  std::span<const ShardRange> wanted = request.wanted;
  for (size_t i = 0; i < own.runs.size(); ++i) {
    ShardRange held = own.runs[i].shards;
    for (; i + 1 < own.runs.size() && own.runs[i + 1].shards.first == held.last + 1; ++i) {
      if (continues(own.runs[i], own.runs[i + 1])) return false;  // they are to be joined
      held.last = own.runs[i + 1].shards.last;
    }
    if (wanted.empty() || wanted.front() != held) return false;
    wanted = wanted.subspan(1);
  }
  return wanted.empty();
}

bool is_sound(const RegistryState& state) noexcept {
  HolderId last_id = kNobody;
  for (const Holder& holder : state.holders) {
    if (holder.id <= last_id || !is_time(holder.end_ms) || !is_time(holder.heard_ms) ||
        !is_time(holder.clock_offset_ms) || holder.name.back() != '\0') {
      return false;
    }
    last_id = holder.id;
  }
  int32_t last_shard = -1;
  for (const ShardRun& run : state.runs) {
    const auto [first, last] = run.shards;
    if (first <= last_shard || last < first || last > kLastShard || !is_time(run.start_ms)) {
      return false;
    }
    last_shard = last;
  }
  return is_time(state.fence_ms);
}

}  // namespace snowflake

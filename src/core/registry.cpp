#include "core/registry.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "core/lease.h"
#include "core/registry_runs.h"

namespace snowflake {
namespace {

constexpr HolderName kRevokedName{"nobody, as this server's lease of it was revoked"};
constexpr HolderName kUnknownName{"a server that the registry has no record of"};

// A fence that is too low protects nothing, and one that is too high stops IDs. So the clock that
// sets it must agree with the asker's, or follow on from the last time that a holder was heard.
bool is_borne_out(const RegistryState& state, const LeaseRequest& request,
                  const RegistryClock& clock) noexcept {
  return std::abs(clock.now_ms - request.clock_ms) <= kClockToleranceMs ||
         std::any_of(state.holders.begin(), state.holders.end(), [&](const Holder& holder) {
           return clock.now_ms >= holder.heard_ms - kClockToleranceMs &&
                  clock.now_ms <= latest_span_end(holder.heard_ms, clock.period_ms);
         });
}

// No span that anyone has been granted ends later. They may have read the clock better than we did.
int64_t end_of_all_spans(const RegistryClock& clock) noexcept {
  return latest_span_end(clock.now_ms + clock.most_lag_ms, clock.period_ms);
}

// Where the next holder would start. The present one may be issuing still, to the end of its span.
int64_t successor_start(const ShardRun& run, const Holder* holder,
                        const RegistryClock& clock) noexcept {
  if (run.holder == kNobody) return run.start_ms;
  const int64_t end_ms = holder != nullptr ? holder->end_ms : end_of_all_spans(clock);
  return std::max(run.start_ms, end_ms);
}

void set_free(ShardRun& run, int64_t from_ms) noexcept {
  run.holder = kNobody;
  run.start_ms = std::max(run.start_ms, from_ms);
}

class Lessor {
 public:
  Lessor(const RegistryState& state, const LeaseRequest& request, const RegistryClock& clock,
         int64_t fence_ms, Arena arena)
      : request_(request), clock_(clock), fence_ms_(fence_ms), arena_(arena) {
    const bool is_new = find_holder(state.holders, request.holder) == nullptr;
    holders_ = arena.take<Holder>(state.holders.size() + (is_new ? 1 : 0));
    std::copy(state.holders.begin(), state.holders.end(), holders_.begin());
    if (is_new) {
      holders_.back().id = request.holder;
      const auto place = std::find_if(holders_.begin(), holders_.end(),
                                      [&](const Holder& h) { return h.id >= request.holder; });
      std::rotate(place, holders_.end() - 1, holders_.end());
    }
    pieces_ = cut(state.runs, request.wanted, arena);
    if (const auto shard = request.pick_one ? pick_one() : std::nullopt) {
      pieces_ = cut(state.runs, std::array{ShardRange{*shard, *shard}}, arena);
    }
  }

  Decision decide() {
    give_back();
    succeed_the_silent();
    grant();
    return {Verdict::decided, join(pieces_, holders_, fence_ms_, arena_), answer()};
  }

 private:
  Holder* find(const HolderId& id) const noexcept {
    const Holder* holder = find_holder(holders_, id);
    return holder == nullptr ? nullptr : &holders_[holder - holders_.data()];
  }

  bool is_mine(const Piece& piece) const noexcept { return piece.holder == request_.holder; }

  bool may_have(const Piece& piece) const noexcept {
    return piece.is_wanted && piece.revoked != request_.holder;
  }

  bool is_silent(const Holder* holder) const noexcept {
    return holder == nullptr ||
           holder->heard_ms < silent_before(clock_.now_ms, clock_.serving_since_ms);
  }

  // The asker's own, or else the one that can issue soonest.
  std::optional<int32_t> pick_one() const noexcept {
    std::optional<std::pair<int64_t, int32_t>> best;
    for (const Piece& piece : pieces_) {
      if (!may_have(piece)) continue;
      if (is_mine(piece)) return piece.shards.first;
      const Holder* holder = find(piece.holder);
      if (!is_silent(holder)) continue;
      const std::pair choice{std::max(clock_.now_ms, successor_start(piece, holder, clock_)),
                             piece.shards.first};
      if (!best || choice < *best) best = choice;
    }
    return best ? std::optional{best->second} : std::nullopt;
  }

  void give_back() noexcept {
    const int64_t unused_ms = std::min(request_.issued_below_ms, find(request_.holder)->end_ms);
    for (Piece& piece : pieces_) {
      if (is_mine(piece) && !piece.is_wanted) set_free(piece, unused_ms);
    }
  }

  // A holder that is succeeded loses all its shards, so that it can be forgotten.
  void succeed_the_silent() {
    const std::span<bool> is_succeeded = arena_.take<bool>(holders_.size());
    size_t changed = 0;
    for (Piece& piece : pieces_) {
      if (!may_have(piece) || is_mine(piece) || changed == kMaxOthersChanged) continue;
      Holder* holder = find(piece.holder);
      if (holder == nullptr) {
        set_free(piece, successor_start(piece, nullptr, clock_));
      } else if (holder->heard_ms > clock_.now_ms + kLeaseSlackMs) {
        holder->heard_ms = clock_.now_ms;  // our clock has stepped back: silence counts from now
        ++changed;
      } else if (is_silent(holder) && !std::exchange(is_succeeded[index(holder)], true)) {
        ++changed;
      }
    }
    for (Piece& piece : pieces_) {
      const Holder* holder = find(piece.holder);
      if (holder != nullptr && is_succeeded[index(holder)]) set_free(piece, holder->end_ms);
    }
  }

  size_t index(const Holder* holder) const noexcept { return holder - holders_.data(); }

  void grant() noexcept {
    int64_t position_ms = std::max({fence_ms_, request_.clock_ms, request_.issued_below_ms});
    for (Piece& piece : pieces_) {
      if (may_have(piece) && piece.holder == kNobody) {
        piece.holder = request_.holder;
        piece.start_ms = std::max(piece.start_ms, fence_ms_);
      }
      if (is_mine(piece)) position_ms = std::max(position_ms, piece.start_ms);
    }
    const int64_t end_ms = granted_span_end(latest_span_end(clock_.now_ms, clock_.period_ms),
                                            position_ms, request_.period_ms);
    Holder& me = *find(request_.holder);
    me = {me.id,           request_.name,
          request_.number, std::max(me.end_ms, end_ms),
          clock_.now_ms,   request_.clock_ms - clock_.now_ms};
  }

  std::span<const LeaseRow> answer() const {
    const auto is_wanted = [](const Piece& piece) { return piece.is_wanted; };
    const std::span<LeaseRow> rows =
        arena_.take<LeaseRow>(std::count_if(pieces_.begin(), pieces_.end(), is_wanted));
    size_t count = 0;
    for (const Piece& piece : pieces_) {
      if (!piece.is_wanted) continue;
      const Piece* before = &piece == pieces_.data() ? nullptr : &piece - 1;
      if (before != nullptr && before->is_wanted && before->holder == piece.holder &&
          before->start_ms == piece.start_ms) {
        rows[count - 1].shards.last = piece.shards.last;
        continue;
      }
      LeaseRow& row = rows[count++];
      row = {piece.shards,
             piece.start_ms,
             0,
             fence_ms_,
             request_.clock_ms - clock_.now_ms,
             0,
             is_mine(piece),
             piece.holder == kNobody ? kRevokedName : kUnknownName};
      if (const Holder* holder = find(piece.holder)) {
        row.end_ms = holder->end_ms;
        row.silent_ms = clock_.now_ms - holder->heard_ms;
        row.held_by = holder->name;
      }
    }
    return rows.first(count);
  }

  const LeaseRequest& request_;
  const RegistryClock& clock_;
  int64_t fence_ms_;
  Arena arena_;
  std::span<Holder> holders_;  // the asker among them
  std::span<Piece> pieces_;
};

}  // namespace

Decision decide(const RegistryState& state, const LeaseRequest& request, const RegistryClock& clock,
                Arena arena) {
  const Holder* known = find_holder(state.holders, request.holder);
  if (known != nullptr && known->last_request >= request.number) {
    return {Verdict::out_of_date, state};
  }
  int64_t fence_ms = state.fence_ms;
  if (state.needs_fence) {
    if (!is_borne_out(state, request, clock)) return {Verdict::clock_contradicted, state};
    fence_ms = std::max(fence_ms, end_of_all_spans(clock));
  }
  return Lessor(state, request, clock, fence_ms, arena).decide();
}

Decision revoke(const RegistryState& state, int32_t shard, bool forget_future,
                const RegistryClock& clock, Arena arena) {
  const std::span<Piece> pieces = cut(state.runs, std::array{ShardRange{shard, shard}}, arena);
  Piece& piece =
      *std::find_if(pieces.begin(), pieces.end(), [](const Piece& p) { return p.is_wanted; });
  // An honest span may reach this far, so only what lies beyond is the work of a wrong clock.
  const int64_t limit_ms = forget_future ? end_of_all_spans(clock) : kMaxRegistryMs;
  const bool starts_beyond = std::max(piece.start_ms, state.fence_ms) > limit_ms;
  if (piece.holder == kNobody && !starts_beyond) return {Verdict::not_leased, state};

  // A holder whose span has yet to begin is the one that is being helped. It may ask again.
  if (!starts_beyond) piece.revoked = piece.holder;
  set_free(piece, successor_start(piece, find_holder(state.holders, piece.holder), clock));
  piece.start_ms = std::min(piece.start_ms, limit_ms);

  RegistryState revoked = join(pieces, state.holders, std::min(state.fence_ms, limit_ms), arena);
  revoked.needs_fence = state.needs_fence;
  return {Verdict::decided, revoked};
}

}  // namespace snowflake

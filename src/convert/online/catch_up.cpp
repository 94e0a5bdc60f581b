#include "convert/online/catch_up.h"

#include "convert/lock.h"
#include "convert/online/rows.h"

namespace snowflake {
namespace {

constexpr int64_t kShortRoundMs = 25;
constexpr int64_t kLongestLagMs = 1000;
constexpr int64_t kPollMs = 20;
constexpr int kRoundsToOutrun = 3;

// A transaction that the swap waits for, outside any queue, so that the rounds can go on.
struct Blocker {
  VirtualTransactionId transaction;
  Oid relation;
  bool is_for_snapshot;
  bool is_announced = false;
};

Transactions find_snapshots(TransactionId before) {
  int count = 0;
  VirtualTransactionId* readers =
      GetCurrentVirtualXIDs(before, true, false, PROC_IS_AUTOVACUUM | PROC_IN_VACUUM, &count);
  return {readers, static_cast<size_t>(count)};
}

List* add_blockers(List* blockers, Transactions transactions, Oid relation, bool is_for_snapshot) {
  for (const VirtualTransactionId transaction : transactions) {
    if (is_autovacuum(transaction)) continue;
    Blocker* blocker = make_array<Blocker>(1).data();
    *blocker = {transaction, relation, is_for_snapshot};
    blockers = lappend(blockers, blocker);
  }
  return blockers;
}

bool is_gone(const Blocker& blocker, TransactionId horizon) {
  if (!blocker.is_for_snapshot) return VirtualXactLock(blocker.transaction, false);
  return std::ranges::none_of(find_snapshots(horizon), [&](VirtualTransactionId reader) {
    return VirtualTransactionIdEquals(reader, blocker.transaction);
  });
}

// Names the one that has lasted.
bool is_there(Blocker& blocker, TransactionId horizon, TimestampTz since) {
  bool is_found = false;
  transaction([&] {
    is_found = !is_gone(blocker, horizon);
    if (!is_found) return;
    if (ms_since(since) >= quiet_ms() && !std::exchange(blocker.is_announced, true)) {
      announce(blocker.transaction, blocker.relation);
    }
    require_patience(blocker.relation, since);
  });
  return is_found;
}

}  // namespace

bool CatchUp::has_short_round(std::span<Oid> tables) {
  if (tables.empty()) return true;
  bool is_short = false;
  transaction([&] {
    lock_briefly(tables, AccessShareLock);
    const Round round = replay(tables);
    is_short = round.duration_ms <= kShortRoundMs;
    const bool has_gained = is_short || round.writes < fewest_writes_;
    fewest_writes_ = is_short ? PG_INT64_MAX : std::min(fewest_writes_, round.writes);
    rounds_without_gain_ = has_gained ? 0 : rounds_without_gain_ + 1;
    progress_.tell(psprintf("snowflake: %s: the last round replayed %s writes in %s ms",
                            rounds_without_gain_ < kRoundsToOutrun
                                ? "catching up"
                                : "the writers outrun the replay, so the swap waits for a lull",
                            show_number(round.writes), show_number(round.duration_ms)),
                   rounds_without_gain_ == kRoundsToOutrun);
  });
  has_lagged_ |= ms_since(std::exchange(last_round_, GetCurrentTimestamp())) > kLongestLagMs;
  return is_short;
}

void CatchUp::until_short(std::span<Oid> tables) {
  while (!has_short_round(tables)) CHECK_FOR_INTERRUPTS();
}

// After the swap, a snapshot sees the copies as of the last round before it was taken. One from
// before the first round would see them incomplete.
void CatchUp::until_ready(std::span<Oid> tables, std::span<const Oid> locks) {
  until_short(tables);
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "blockers", 0, 8192, 8192);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  const TransactionId horizon = ReadNextTransactionId();
  List* blockers = NIL;
  if (std::exchange(has_lagged_, false) && !tables.empty()) {
    blockers = add_blockers(blockers, find_snapshots(horizon), tables.front(), true);
  }
  for (const Oid relation : locks) {
    blockers = add_blockers(blockers, find_holders(relation, AccessExclusiveLock), relation, false);
  }
  MemoryContextSwitchTo(caller);

  const TimestampTz start = GetCurrentTimestamp();
  ListCell* cell = nullptr;
  foreach (cell, blockers) {
    while (is_there(*static_cast<Blocker*>(lfirst(cell)), horizon, start)) {
      pause_for(kPollMs);
      until_short(tables);
    }
  }
  MemoryContextDelete(scratch);
}

}  // namespace snowflake

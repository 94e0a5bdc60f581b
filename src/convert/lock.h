// Taking many locks without holding up the application, and saying whom we wait for.
#pragma once

#include "support/server.h"

namespace snowflake {

using Transactions = std::span<VirtualTransactionId>;

// Takes all the locks or none, until it has them all or lock_timeout has passed. It stands in a
// queue for at most brief_queue_ms() at a time. It may reorder the relations.
void lock_briefly(std::span<Oid> relations, LOCKMODE mode);
int64_t brief_queue_ms();

// The parts of that, for a caller that has work to do between the rounds.
bool try_locks(std::span<Oid> relations, LOCKMODE mode, int64_t queue_ms);
[[noreturn]] void let_go();  // of a subtransaction's locks, with ERRCODE_LOCK_NOT_AVAILABLE
void require_patience(Oid relation, TimestampTz since);  // Raises once lock_timeout has passed.

struct Attempts {
  TimestampTz start = GetCurrentTimestamp();
  TimestampTz last_notice = start;
  int64_t round = 1;

  [[nodiscard]] int64_t queue_ms(int64_t longest_ms) const;
  void rest(Oid missed, TimestampTz queued_at);  // so that the application catches up
};

std::span<Oid> sorted_set(List* relations);
Transactions find_holders(Oid relation, LOCKMODE conflicting_with);
bool is_autovacuum(VirtualTransactionId transaction);
int64_t quiet_ms();  // before a wait is worth a notice
void announce(VirtualTransactionId transaction, Oid relation);

}  // namespace snowflake

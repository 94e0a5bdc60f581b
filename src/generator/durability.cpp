// Waiting for the disk and the standbys, as RecordTransactionCommit does for a commit. An ID can
// be seen before its transaction ends, so the horizon cannot wait for that commit.
#include "generator/horizon.h"
#include "support/clock.h"

namespace snowflake {
namespace {

// Mirrors the test at the top of SyncRepWaitForLSN, and reads the same fields of WalSndCtl, which
// is private to the server. It breaks if their meaning changes; replication.pl would show that.
// This backend's own synchronous_standby_names would not do: it is out of date for as long as its
// statement runs.
bool is_replicated(XLogRecPtr lsn) {
  if (!SyncRepRequested()) return true;
  // The horizon need only be safe on the standby, so remote_apply waits no longer than on does.
  const int mode = synchronous_commit == SYNCHRONOUS_COMMIT_REMOTE_WRITE ? SYNC_REP_WAIT_WRITE
                                                                         : SYNC_REP_WAIT_FLUSH;
  LWLockAcquire(SyncRepLock, LW_SHARED);
  const bool is_wanted = are_sync_standbys_defined();
  const XLogRecPtr confirmed = WalSndCtl->lsn[mode];
  LWLockRelease(SyncRepLock);
  return !is_wanted || confirmed >= lsn;
}

}  // namespace

bool SequenceStore::is_durable(XLogRecPtr lsn) {
  return !XLogNeedsFlush(lsn) && is_replicated(lsn);
}

void SequenceStore::make_durable(XLogRecPtr lsn) {
  XLogFlush(lsn);
  // Not SyncRepWaitForLSN, which answers a cancel by returning as if it had succeeded.
  constexpr int64_t kLongestPauseUs = 10'000;
  for (int64_t pause_us = 100; !is_replicated(lsn);) {
    sleep_for(pause_us, Wait::standby);
    pause_us = std::min(2 * pause_us, kLongestPauseUs);
  }
}

}  // namespace snowflake

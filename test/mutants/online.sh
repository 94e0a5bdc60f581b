# shellcheck shell=bash
watch=src/convert/online/watch.cpp files=src/convert/online/files.cpp parking=src/convert/online/parking.cpp
sides=src/convert/online/sides.cpp writer=src/convert/online/writer.cpp rows=src/convert/online/rows.cpp
trigger=src/convert/triggers/log_write.cpp

mutant online-always convert_guards "^not ok.*replica's writes" $watch \
  TRIGGER_FIRES_ALWAYS TRIGGER_FIRES_ON_ORIGIN
mutant online-log-fails convert_files '^not ok.*cannot be logged' $trigger \
  '  simple_heap_insert(log,' '  if (table_relation_size(log, MAIN_FORKNUM) < 2048 * BLCKSZ) simple_heap_insert(log,'
mutant online-trigger-xmin convert_guards '^not ok.*disabled and enabled' $watch \
  'Anum_pg_trigger_oid, watch.trigger)' 'Anum_pg_trigger_oid, InvalidOid)'
mutant online-class-xmin convert_guards '^not ok.*a rewrite' $watch \
  'Anum_pg_class_oid, heap)' 'Anum_pg_class_oid, InvalidOid)'
mutant online-copy-xmin convert_guards '^not ok.*its owner has altered' $watch \
  '{watch.table, watch.copy})' '{watch.table})'
mutant online-sentinel convert_guards '^not ok.*emptied the log' $watch \
  'if (!sentinel.has_value()) return std::nullopt;' \
  'if (!sentinel.has_value()) return Sentinel{};'
mutant online-forged-trigger convert_guards '^not ok.*writes nowhere else|connection to server' $trigger \
  ' || !call->tg_trigger->tgisinternal' ''
mutant online-heap convert_guards '^not ok.*no heap' $watch \
  'table->rd_rel->relam != HEAP_TABLE_AM_OID' false
mutant online-owner convert_guards '^not ok.*stranger' src/convert/online/steps.cpp \
  'require_owner(table);' ''
mutant online-claim convert_guards '^not ok.*one session|timed out' src/convert/online/steps.cpp \
  '&tag, ExclusiveLock' '&tag, ShareLock'
mutant online-rights convert_guards "^not ok.*as the owner|run as postgres" src/convert/online/support.h \
  'table->rd_rel->relowner, security' 'caller + 0 * table->rd_rel->relowner, security'

mutant online-hidden-heap convert_unseen '^not ok.*logical decoding' $sides \
  '/*relrewrite=*/table' InvalidOid
mutant online-hidden-toast convert_snapshots '^not ok.*logical decoding' $sides \
  '/*relrewrite=*/id' InvalidOid
mutant online-shown-toast convert_unseen '^not ok.*TOASTed' $files 'ResetRelRewrite(toast.objectId);' ''
mutant online-unpublished convert_unseen '^not ok.*publication' $sides RELKIND_MATVIEW RELKIND_RELATION
mutant online-statistics convert_guards '^not ok.*row security' $sides \
  '= table->rd_rel->relrowsecurity' '= false'

mutant online-defaults convert_load '^not ok.*every row' $writer \
  '|| column->attisdropped' '|| column->attisdropped || i >= HeapTupleHeaderGetNatts(ExecFetchSlotHeapTuple(row, false, nullptr)->t_data)'
mutant online-unique convert_guards '^not ok.*middle of a round' $writer \
  UNIQUE_CHECK_NO 'index.info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO'
mutant online-checks convert_guards '^not ok.*widened rows' $writer '!check.ccvalid ||' 'true ||'
mutant online-altered-in-round convert_guards '^not ok.*within a round|connection to server' $rows \
  '  require_watch(watch.table);' ''
mutant online-cut-pages convert_guards '^not ok.*cut pages' $rows '< pages &&' '<= pages + 99 &&'
mutant online-let-go convert_locks '^not ok.*lets go' $rows '> limit_ms) let_go()' '< 0) let_go()'
mutant online-late-write convert_stamps '^not ok.*not lost' $parking 'require_replayed(stamps.watch());' '(void)stamps;'
mutant online-no-rounds convert_snapshots '^not ok.*takes the disk' src/convert/online/catch_up.cpp \
  '  outlast_holders(locks);' \
  '  while (!find_holders(tables.front(), AccessExclusiveLock).empty()) {
     ereport(NOTICE, errmsg("waiting for process")); until_short(tables); pause_for(kPollMs); }
   outlast_holders(locks);'

history=src/convert/online/history.cpp stamps=src/convert/online/stamps.cpp frozen=src/convert/online/frozen.cpp
mutant online-xmin convert_exact '^not ok.*sees what it should' $stamps 'if (is_foreign(born))' 'if (false)'
mutant online-xmax convert_exact '^not ok.*sees what it should' $stamps 'if (is_foreign(died))' 'if (false)'
mutant online-erasure convert_exact '^not ok.*sees what it should' $writer \
  'stamps_.add_erasure(std::exchange(entry, {}).row);' 'entry = {};'
mutant online-last-stamps convert_snapshots '^not ok.*waits for the swap' $parking \
  'stamps.write_to_swapped_table();' '(void)stamps;'
mutant online-mark convert_stamps '^not ok.*a cancel.*voids' $watch 'if (is_half_stamped)' 'if (false)'
mutant online-running-mark convert_stamps '^not ok.*still runs' src/convert/online/map.cpp \
  '!TransactionIdIsValid(dirty.xmax)' true
mutant online-aborted-batch convert_frozen '^not ok.*comes through once' $frozen \
  '!= aborted) continue;' '!= aborted - aborted) continue;'
mutant online-whole-repair convert_frozen '^not ok.*comes through once' $frozen 'return left <= pages;' 'return true;'
mutant online-next-repair convert_frozen '^not ok.*comes through once' $frozen 'is_last ? 0 : sentinel' 'sentinel'
mutant online-aborted-erasure convert_frozen '^not ok.*before the repair' $frozen 'stamps.add_erasure(row->t_self);' ''
mutant online-frozen-recent convert_frozen '^not ok.*must not see' $writer \
  '&Life::is_seen_by_all' '[](const Life&) { return true; }'
mutant online-frozen-toast convert_frozen '^not ok.*TOASTed' $writer 'return !HeapTupleHasExternal(row) &&' 'return true ||'
mutant online-frozen-wraparound convert_frozen '^not ok.*wrapped' $frozen '> kOldestWatch)' '> kOldestWatch << 9)'
mutant online-dead-twice convert_stamps '^not ok.*copied once' $writer 'life->died == entry.died()' false
mutant online-multixact-updater convert_stamps '^not ok.*multixact' $history \
  'HeapTupleHeaderGetUpdateXid(header)' 'HeapTupleHeaderGetRawXmax(header)'
mutant online-aborted convert_stamps '^not ok.*widened check|connection to server' $history \
  '  if (is_live) return' '  if (is_live || HeapTupleHeaderXminInvalid(header)) return'
mutant online-dead-checks convert_stamps '^not ok.*widened check' $writer 'if (lives_[i].is_live()) check' check
mutant online-dead-toast convert_stamps '^not ok.*pruned meanwhile' $writer 'if (is_wanted && is_dead)' 'if (false)'
mutant online-freeze convert_stamps 'found xmin .* from before relfrozenxid' $history \
  'TransactionIdPrecedes(life->born, copy_->rd_rel->relfrozenxid)' false
mutant online-no-vacuum convert_stamps '^not ok.*under a round' $history ShareUpdateExclusiveLock AccessShareLock
mutant online-first-frozen-xid convert_snapshots '^not ok.*no later write' $sides \
  'form->relfrozenxid = horizon_of(table);' ''
mutant online-standby-frozen convert_snapshots '^not ok.*too much' $history \
  'forget(std::exchange(life->born, FrozenTransactionId));' 'life->born = FrozenTransactionId;'
mutant online-standby-dead convert_snapshots '^not ok.*too little' $history 'forget(life->died);' ''
mutant online-standby-index convert_snapshots '^not ok.*an index' src/convert/online/steps.cpp \
  'cancel_older_standby_snapshots(copy, horizon_of(copy) - 1);' ''
mutant online-old-copy convert_update_1_2 '^not ok.*that 1.2 made' $watch 'appendStringInfoString(text, "stamped");' ''
mutant online-replan convert_definitions '^not ok.*REVOKE SELECT.*stands' src/convert/online/swap.cpp \
  'plan = make_plan(fcinfo, CurTransactionContext);' 'plan = first; (void)fcinfo;'
mutant online-definitions convert_definitions '^not ok.*online: after the plan' src/convert/online/swap.cpp \
  'lock_definitions(first.locks);' ''
mutant online-refresh convert_definitions '^not ok.*pg_matviews' src/convert/triggers/refuse_refresh.cpp \
  '== PG_CATALOG_NAMESPACE' '== InvalidOid'

mutant online-parked-update convert_guards '^not ok.*UPDATE child' $parking \
  'parked_now = tables;' 'parked_now = tables.first(0);'
mutant online-parked-insert convert_guards '^not ok.*COPY child' $parking \
  'RelationGetNumberOfBlocks(table) != 0' false
mutant online-not-null convert_guards '^not ok.*SET NOT NULL' $parking \
  '(is->attnotnull && !was->attnotnull)' false
mutant online-kept-files convert_guards '^not ok.*wide ALTER' $parking \
  'needs_same_files = !' 'needs_same_files = false && !'
mutant online-like-rows convert_guards '^not ok.*TYPE text|connection to server' $files \
  'if (!is_like) refuse' 'if (false) refuse'
mutant online-like-index convert_guards '^not ok.*CREATE INDEX' $files \
  'equal(wanted, definition_on(table, candidate))' 'wanted != nullptr'
mutant online-toast convert_files '^not ok|ERROR' $files 'std::swap(a->reltoastrelid, b->reltoastrelid);' ''
mutant online-frozen-xid convert_files '^not ok.*damages' $files \
  'std::swap(a->relfrozenxid, b->relfrozenxid);' ''
mutant online-multixact convert_files '^not ok.*horizons' $files \
  'std::swap(a->relminmxid, b->relminmxid);' ''
mutant online-old-file convert_files '^not ok.*in its transaction' $files \
  'note_file(relations[0], were_new[1]);' 'note_file(relations[0], true);'

mutant online-queue convert_locks '^not ok.*no deadlock|timed out' src/convert/lock.cpp \
  'lock_within(relation, mode, queue_ms - ms_since(start))' \
  'lock_within(relation, mode, 99999 + queue_ms - ms_since(start))'
mutant moved-rows convert_snapshots '^not ok.*taken for deleted' $writer \
  'delete_as_moved(copy_, &entry.row)' 'simple_heap_delete(copy_, &entry.row)'

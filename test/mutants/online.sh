# shellcheck shell=bash
watch=src/convert/online/watch.cpp files=src/convert/online/files.cpp parking=src/convert/online/parking.cpp
sides=src/convert/online/sides.cpp writer=src/convert/online/writer.cpp rows=src/convert/online/rows.cpp

mutant online-always convert_guards "^not ok.*replica's writes" $watch \
  TRIGGER_FIRES_ALWAYS TRIGGER_FIRES_ON_ORIGIN
mutant online-log-fails convert_files '^not ok.*cannot be logged' $watch \
  '  simple_heap_insert(log,' '  if (RelationGetNumberOfBlocks(log) < 2048) simple_heap_insert(log,'
mutant online-trigger-xmin convert_guards '^not ok.*disabled and enabled' $watch \
  'Anum_pg_trigger_oid, watch.trigger)' 'Anum_pg_trigger_oid, InvalidOid)'
mutant online-class-xmin convert_guards '^not ok.*a rewrite' $watch \
  'Anum_pg_class_oid, heap)' 'Anum_pg_class_oid, InvalidOid)'
mutant online-copy-xmin convert_guards '^not ok.*its owner has altered' $watch \
  '{watch.table, watch.copy})' '{watch.table})'
mutant online-sentinel convert_guards '^not ok.*emptied the log' $watch \
  'if (!sentinel.has_value()) return std::nullopt;' \
  'if (!sentinel.has_value()) return Sentinel{};'
mutant online-forged-trigger convert_guards '^not ok.*writes nowhere else|connection to server' $watch \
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
  'relrowsecurity) hide' 'relrowsecurity && false) hide'

mutant online-defaults convert_load '^not ok.*every row' $writer \
  '|| column->attisdropped' '|| column->attisdropped || i >= HeapTupleHeaderGetNatts(ExecFetchSlotHeapTuple(row, false, nullptr)->t_data)'
mutant online-unique convert_guards '^not ok.*middle of a round' $writer \
  UNIQUE_CHECK_NO 'index.info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO'
mutant online-checks convert_guards '^not ok.*widened rows' $writer '!check.ccvalid ||' 'true ||'
mutant online-altered-in-round convert_guards '^not ok.*within a round|connection to server' $rows \
  '  require_watch(watch.table);' ''
mutant online-cut-pages convert_guards '^not ok.*cut pages' $rows '< pages &&' '<= pages + 99 &&'
mutant online-let-go convert_locks '^not ok.*lets go' $rows '> limit_ms) let_go()' '< 0) let_go()'
mutant online-last-round convert_locks '^not ok.*last round' src/convert/online/swap.cpp \
  'replay_within(plan.copied, kLongestLastRoundMs);' ''
mutant online-snapshots convert_guards '^not ok.*waits for a snapshot' src/convert/online/catch_up.cpp \
  'has_lagged_, false) &&' 'has_lagged_, false) && false &&'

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
mutant moved-rows convert_snapshots '^not ok.*is refused' src/convert/online/writer.cpp \
  'delete_as_moved(copy_, &copied)' 'simple_heap_delete(copy_, &copied)'

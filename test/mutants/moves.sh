# shellcheck shell=bash
seal=src/sharding/seal.sql removal=src/sharding/remove.sql

mutant seal-insert move_seal '^not ok.*against COPY' "$seal" "'NEW.%I'" "'NEW.%I & 0'"
mutant seal-update-out move_seal '^not ok.*out of the shard' "$seal" "'OLD.%I, NEW" "'NEW.%I, NEW"
mutant seal-update-in move_seal '^not ok.*into the shard' "$seal" "'OLD.%I, NEW" "'OLD.%I, OLD"
mutant seal-delete move_seal '^not ok.*against DELETE' "$seal" "'OLD.%I'" "'OLD.%I & 0'"
mutant seal-merge move_seal "^not ok.*against MERGE's update" "$seal" "'OLD.%I, NEW" "'0 & OLD.%I, 0 & NEW"
mutant seal-cascade move_seal '^not ok.*against a cascading delete' "$seal" \
  'ROW WHEN (' 'ROW WHEN (pg_trigger_depth() = 0 AND '
mutant seal-after move_seal '^not ok.*a key that a trigger sets' "$seal" \
  "'AFTER' AS timing" "CASE event WHEN 'INSERT' THEN 'BEFORE' ELSE 'AFTER' END AS timing"
mutant seal-truncate move_seal '^not ok.*against TRUNCATE$' "$seal" \
  "WHERE kind <> 'f'" 'WHERE member <> root'
mutant seal-truncate-partition move_seal '^not ok.*TRUNCATE of a partition' "$seal" \
  "WHERE kind <> 'f'" 'WHERE member = root'
mutant seal-later-partition move_seal '^not ok.*against a later partition' "$seal" \
  "SELECT root AS relation, event," \
  "SELECT unnest(ARRAY(SELECT member FROM table_tree(root) WHERE kind = 'r')) AS relation, event,"
mutant seal-heirs move_seal '^not ok.*against an heir' src/sharding/_keys.sql \
  "NOT c.relispartition AND c.relkind = 'r'" false
mutant seal-replica move_seal '^not ok.*as a replica' "$seal" 'ENABLE ALWAYS TRIGGER' 'ENABLE TRIGGER'
mutant seal-subscription move_seal '^not ok.*against a subscription' src/sharding/triggers/seal.cpp \
  ' && strcmp(MySubscription->name, seal.subscription) == 0' ''
mutant seal-durable move_seal '^not ok.*it is durable' "$seal" 'SET LOCAL synchronous_commit = on' NULL
mutant seal-new-home move_seal '^not ok.*at its new home' src/sharding/triggers/seal.cpp \
  'if (seal->is_copy) gate->shut &= ~held_shards();' ''
mutant seal-own-rows move_seal '^not ok.*taken for a target' "$seal" 'PERFORM require_no_own_rows(sealed, keys);' 'NULL;'
mutant seal-converted move_convert "^not ok.*partition's seal is whole" src/convert/steps_attachments.sql \
  'WHERE t.tgparentid = id;' 'WHERE false;'

mutant seal-truncate-rows move_seal '^not ok.*against TRUNCATE$' src/sharding/triggers/seal.cpp \
  'return is_found;' 'return false;'

mutant removal-unverified move_seal "^not ok.*the caller's word" "$removal" 'IF unverified IS NOT TRUE AND' 'IF false AND'
mutant removal-listed move_seal '^not ok.*that the server lists' "$removal" 'AND removed && listed' 'AND false'
mutant removal-copy move_seal '^not ok.*allows no removal' "$removal" \
  'is_whole AND NOT is_copy' is_whole
mutant removal-row-locks move_seal '^not ok.*waits for a new child|timed out' "$removal" \
  "EXECUTE format('SELECT count(*) FROM (%s FOR UPDATE) locked', batch);" ''
mutant removal-publication move_removal '^-55000 .*would carry the deletes' "$removal" \
  'WHERE pubdelete' 'WHERE false'
mutant removal-children move_removal '^-2BP01' "$removal" \
  "coalesce(link.child_moves, 'false')" "'true'"
mutant removal-foreign move_fdw '^not ok.*foreign partition|cannot remove' src/sharding/_keys.sql \
  "table_tree(relation) WHERE kind = 'r'" "table_tree(relation) WHERE kind <> 'p'"

steps=src/sharding/move.sql handover=src/sharding/move_handover.sql target=src/sharding/move_target.sql
ends=src/sharding/move_end.sql servers=src/sharding/servers.sql check=src/sharding/check_move.sql

# One server at a time
mutant move-gives-ids move_failover '^not ok.*with its old list' "$handover" \
  "change_ownership('{}', m.id_shards, '{}'), save_move(m, 'sealed')" "save_move(m, 'sealed')"
mutant move-advance move '^not ok.*never stored' "$target" 'PERFORM advance(id_bound);' 'NULL;'
mutant move-round move_pause '^not ok.*cannot succeed later' "$target" 'IF m.round <> asked_round' 'IF false'
mutant move-answer move_pause '^not ok.*cannot succeed later' "$handover" \
  'IF failure IS NOT NULL AND was_asked THEN' 'was_asked := failure IS NULL; IF false THEN'
mutant move-cancel-sealed move_pause '^not ok.*both still refuse' "$ends" \
  "ELSIF NOT unverified AND m.state IN ('sealed', 'handed over')" 'ELSIF false'
mutant move-wrong-target move_pause '^not ok.*cannot answer for it' "$handover" \
  "IF answer ->> 'state' IS NULL AND" 'IF false AND'
mutant move-standbys move_failover '^not ok.*until the standby has the seal' "$handover" \
  ', await_standbys(h.standbys, deadline)' ''
mutant move-mark move_failover '^not ok.*do not count in a restored dump' src/generator/ownership.cpp \
  'if (mark != column(1))' 'if (mark.empty() && mark != column(1))'
mutant move-diverged move_failover '^not ok.*has diverged' "$steps" \
  "IF there = 'received' AND m.state = 'sealed'" "IF there = 'received'"
mutant move-by-hand move '^not ok.*to unseal the source' "$seal" 'PERFORM require_no_move(opened);' ''
# Without this guard, and without move-catch-up, the call hangs where it should be refused.
mutant move-claim move '^not ok.*a second call|timeout on timer' src/sharding/move_call.sql \
  'IF NOT claim_move(lower(moving), interrupts)' 'IF NOT claim_move(lower(moving), interrupts) AND interrupts IS NULL'

# The copy is whole
mutant move-checksum move_tables '^not ok.*finds the difference' "$handover" 'IF differences IS NOT NULL' 'IF false'
mutant move-catch-up move_pause '^not ok.*has not applied|timeout on timer' "$handover" \
  'h.held_at := hold_writers(request, m, false);' "h.held_at := clock_timestamp();"
mutant move-fingerprint move_tables '^not ok.*TRUNCATE after the comparison' "$servers" \
  'IF fingerprint_tables(m) IS DISTINCT FROM fingerprint' 'IF false'
mutant move-new-partition move_tables '^not ok.*comes during the copy' "$servers" "ELSIF m.role = 'source' AND" 'ELSIF false AND'
mutant move-toast move_tables '^not ok.*also without REPLICA IDENTITY FULL' src/sharding/move_copy.sql \
  'FOR EACH ROW WHEN (' 'FOR EACH ROW WHEN (false AND '
mutant move-target-references move_refusals '^not ok.*the lookup table lacks' "$target" \
  "child_moves || ' AND ' || dangles" "'false'"
mutant move-source-references move_refusals '^not ok.*made during the copy' "$handover" \
  'SELECT min(detail) FROM row_faults' 'SELECT NULL FROM row_faults'

# The only copy is never deleted
mutant move-receipt move_failover '^not ok.*does not finish' "$ends" \
  "    -- This reads the receipt.
    PERFORM raise_failure(settle_move(moving));" ''
mutant move-old-receipt move '^not ok.*an old copy of the source' "$target" 'WHERE receipt.is_used AND' 'WHERE false AND'
mutant move-finish-early move_pause '^not ok.*nor finished' "$ends" "ELSIF m.state NOT IN ('handed over', 'removing')" 'ELSIF false'
mutant move-cancel-late move_pause '^not ok.*receipt forbids' "$ends" "IF there = 'received' OR" 'IF'
mutant move-late-partition move_tables '^not ok.*came after the handover' "$ends" 'WHERE leaf <> ALL (m.leaves)' 'WHERE false'
mutant move-own-rows move_refusals '^not ok.*that come after the check' "$target" 'IF culprit IS NOT NULL' 'IF false'
mutant move-quiet move '^not ok.*with the old map' src/sharding/triggers/seal.cpp 'note_refusal(shard);' 'if (shard < 0) note_refusal(shard);'

# Refused beforehand
mutant move-left-out move_refusals '^not ok.*left out' "$check" 'left_out HAVING count(*) > 0' 'left_out HAVING false'
mutant move-large-objects move_refusals '^not ok.*a column of oid' "$check" "WHERE 'oid'::regtype IN" "WHERE 'xid'::regtype IN"
mutant move-target-trigger move_refusals '^not ok.*a trigger on the target' "$check" "side = 'target' OR " ''
mutant move-column-list move_refusals '^not ok.*a column list' "$check" 'AND (pubupdate OR pubdelete)' 'AND false'
mutant move-two-lists move_refusals '^not ok.*two empty lists' src/sharding/check_target.sql 'NOT isempty(common) AND' 'false AND'
mutant move-stale-rows move '^not ok.*give the shards away twice' "$check" 'WHERE run && moving AND' 'WHERE false AND'
mutant move-two-columns move_tables '^not ok.*by another column' "$check" 'other.column_name <> k.column_name' false
mutant move-old-library move_update '^not ok.*with the old library' "$check" 'AND backend_start <' 'AND false AND backend_start <'
mutant move-windows move_pause '^not ok.*has not heard of the seal' src/sharding/move_handover.sql 'revoke_windows(), ' ''
mutant move-password move_refusals '^not ok.*nor has the log of one' src/sharding/move_call.cpp 'debug_query_string = activity.data();' ''

mutant peer-password cluster "^not ok.*but not the server's" src/sharding/peer.cpp \
  'if (!superuser()) failure = borrowed' 'if (failure != nullptr) failure = borrowed'
mutant peer-trust cluster '^not ok.*the trust that it enjoys' src/sharding/peer.cpp \
  'PQconnectionUsedPassword(connection) == 0' false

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
mutant seal-own-rows move '^not ok.*taken for a target' "$seal" 'PERFORM require_no_own_rows(sealed, keys);' 'NULL;'
mutant seal-converted move_convert "^not ok.*partition's seal is whole" src/convert/steps_attachments.sql \
  'WHERE t.tgparentid = id;' 'WHERE false;'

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

mutant peer-password cluster "^not ok.*but not the server's" src/sharding/peer.cpp \
  'if (!superuser()) peer.failure = borrowed_credentials(peer);' ''
mutant peer-trust cluster '^not ok.*the trust that it enjoys' src/sharding/peer.cpp \
  'PQconnectionUsedPassword(peer.connection) == 0' false

# shellcheck shell=bash
mutant convert-owner convert '^-42501 .*is owned by' src/sql/convert/21_obstacles.sql \
  "FROM needs WHERE NOT pg_has_role(owner, 'USAGE')" 'FROM needs WHERE false'
mutant convert-above convert '^-55000 .*largest value' src/sql/convert/16_clearance.sql \
  'FROM recent WHERE made_at IS NULL' 'FROM recent WHERE false'
mutant convert-inherited convert_survey '^-hard.child.t_id' src/sql/convert/21_obstacles.sql \
  'a.attinhcount > 1 OR' 'false AND'
mutant convert-typed convert_survey '^-hard.typed.t_id' src/sql/convert/21_obstacles.sql \
  'a.reloftype <> 0' false
mutant convert-member convert_survey '^-view hard.member' src/sql/convert/21_obstacles.sql \
  "o.id, 'e')" "o.id, '?')"
mutant convert-stored-rows convert_survey '^-column old of table' src/sql/convert/04_dependents.sql \
  "relkind NOT IN ('v', 'c', 'f')" false

mutant convert-proof convert_guards '^not ok.*without the proof' src/sql/convert/32_online.sql \
  "('shadow', 'fill', 'verify', 'index')" "('shadow', 'index')"
mutant convert-snapshots convert_guards '^not ok.*snapshot' src/pg/convert/fill.cpp \
  'WaitForOlderSnapshots(ReadNextTransactionId(), false);' ''
mutant convert-triggers convert_guards 'a trigger fired' src/pg/convert/fill.cpp \
  'ri_TrigDesc = nullptr' 'ri_RangeTableIndex += 0'
mutant convert-queue convert_locks '^not ok.*no deadlock|timed out' src/pg/convert/lock.cpp \
  'lock_within(relation, AccessExclusiveLock, queue_ms - ms_since(queued_at))' \
  'LockRelationOid(relation, AccessExclusiveLock)'

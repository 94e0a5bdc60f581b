# shellcheck shell=bash
mutant colocate-check placing '^not ok.*another shard is refused' src/sharding/triggers/colocate.cpp \
  'if (own_shard == parents_shard) return;' 'return;'
mutant colocate-right placing '^not ok.*revoked generator' src/sharding/triggers/colocate.cpp \
  '!may_execute_ours("snowflake_nextval", true)' false
mutant spread-seals placing '^not ok.*a seal holds' src/sharding/triggers/keys.h \
  'spread_shard(key).value_or(in_bits)' 'key > 2000 && key < 10000 ? in_bits : spread_shard(key).value_or(in_bits)'
mutant spread-obstacles placing '^not ok.*refused beside' src/sharding/placing/spread.sql \
  'IF obstacle.detail IS NOT NULL' 'IF false'
mutant spread-bound placing '^not ok.*but not to' src/ids/old_keys.cpp \
  '  require_same_shards(found, largest);' ''
mutant spread-after-move move_beside '^not ok.*so is their bound' src/sharding/placing/spread.sql \
  'CASE WHEN has_moved_shards()' 'CASE WHEN false'
mutant move-reserved move_beside '^not ok.*that an application has' src/sharding/move_handover.sql \
  'FROM pool_obstacles(moving) LOOP' 'FROM pool_obstacles(moving) WHERE false LOOP'
mutant move-above-spans move_beside '^not ok.*whatever its clock' src/sharding/move_handover.sql \
  'pool_time(pool_reach_ms())' 'pool_time(0)'

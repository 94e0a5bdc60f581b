# shellcheck shell=bash
# The extension has a second guard behind each of these two.
mutant pool-last-end pool_rules_portable '^not ok.*no overlap: grants' src/portable/snowflake.sql \
  'picked.end_ms, held_end_ms, fence_ms' 'held_end_ms, fence_ms'
mutant pool-commit-level pool_faults_portable '^not ok.*survives kill|until.*SyncRep' \
  src/portable/snowflake.sql 'SET LOCAL synchronous_commit = on;' ''

mutant pool-fence pool_faults '^not ok.*no overlap: a failover' src/pool/reserve.sql \
  'held_end_ms, fence_ms)' 'held_end_ms)'
mutant pool-slow-fence pool_faults '^not ok.*seen to be slow' src/pool/fence.sql \
  'IF now_ms + longest_period_ms < reach_ms THEN' 'IF false THEN'
mutant pool-reach pool_faults '^not ok.*survives kill' src/pool/reserve.sql \
  'PERFORM pool_extend_reach(now_ms + period_ms);' 'NULL;'
mutant pool-restarted-reach pool_rules '^not ok.*does not fall' src/pool/fence.sql 'IF stored IS NULL THEN' 'IF false THEN'
mutant pool-confirm pool_faults '^not ok.*canceled gets no span' src/pool/reserve.sql \
  'PERFORM snowflake_internal.pool_confirm();' ''
mutant pool-removed-fence pool_faults '^not ok.*no overlap: a restore on another' src/pool/set_pool.sql \
  'end_ms = greatest(end_ms, (SELECT fence_ms FROM pool_settings))' 'end_ms = end_ms'
mutant pool-inner-grant pool_rules '^not ok.*inner part' src/pool/reserve.sql \
  'IF NOT pool_may_reserve(' 'IF false AND NOT pool_may_reserve('
mutant pool-word pool_rules '^not ok.*no overlap: changes' src/pool/edition.cpp \
  'std::max(span.start_ms, unused_ms)' 'std::max(span.start_ms, unused_ms * 0)'
mutant pool-other-database pool_server '^not ok.*straight after a restart' src/generator/pooled.cpp \
  'keep_off(setting.shards(), usable);' 'if (setting.is_note) keep_off(setting.shards(), usable);'
mutant pool-lease-end pool_server '^not ok.*ends with the lease' src/pool/edition.cpp \
  'std::min(span.end_ms, lease.end_ms)' 'span.end_ms'
mutant pool-clean-stop pool_server '^not ok.*does not give a span back' src/pool/edition.cpp \
  'raise_to(shared.issued_below_ms, span.end_ms)' 'raise_to(shared.issued_below_ms, 0)'
mutant pool-floor pool_rules '^not ok.*new spans stay above' src/pool/edition.cpp \
  'return known.floor_ms;' 'return 0;'

mutant pool-deleted-rows pool_faults '^not ok.*goes on after DELETE|has no pool' src/pool/fence.sql \
  'WHERE span_count <= (SELECT count(*) FROM pool_spans)' ''
mutant pool-not-full pool_waits '^not ok.*taken for full' src/pool/reserve.sql \
  ' AND (pool_pick_free(now_ms)).shard IS NULL' ''
mutant pool-record-alone pool_restore '^not ok.*schema-only dump brings no pool' src/pool/reserve.sql \
  'IF NOT pool_was_set_here(fingerprint) THEN' 'IF false THEN'
mutant pool-record-read pool_restore '^not ok.*knows the end of a shard' src/generator/pooled.cpp \
  'if (has_pool_tables()) keep_off(stored_pool(), usable);' ''
mutant pool-unchanged pool_waits '^not ok.*unchanged pool' src/pool/set_pool.sql \
  'IF is_unchanged THEN' 'IF false THEN'
mutant pool-subscriber-rows pool_released '^not ok.*does not adopt' src/pool/extension.sql \
  'shards := shards * pool_noted_shards(pool_announced_list());' 'NULL;'
mutant pool-older-rows pool_restore '^not ok.*takes a shard out' src/pool/extension_notes.sql \
  'pool_inherit(note.pooled - shards - removed,' 'pool_inherit(note.pooled - note.pooled,'
mutant pool-crash-note pool_heirs '^not ok.*a crash forgets no shard' src/pool/extension_notes.sql \
  'least(note.removed_end_ms, limit_ms), now_ms);' '0, now_ms);'
mutant pool-note-word pool_heirs '^not ok.*emptied: IDs of another' src/generator/pooled.cpp \
  'raise_word(number, shards.removed_end_ms)' 'raise_word(number, 0)'
mutant pool-note-closed pool_heirs '^not ok.*stay closed' src/generator/pooled.cpp \
  'keep_off(setting.shards(), usable);' 'if (!setting.is_note) keep_off(setting.shards(), usable);'
mutant pool-note-reach pool_heirs '^not ok.*shortened and dropped: the next pool,' src/pool/extension_notes.sql \
  'own_note := pool_note(shards, greatest(own_period_ms,' 'own_note := pool_note(shards, least(1000,'
mutant pool-inherit-dropped pool_heirs '^not ok.*: dropped: the next pool,' src/pool/extension_notes.sql \
  'PERFORM pool_inherit(note.pooled, now_ms + note.reach_ms, now_ms);' ''
mutant pool-inherit-removed pool_heirs '^not ok.*emptied: the next pool,' src/pool/extension_notes.sql \
  'PERFORM pool_inherit(note.removed * shards, note.removed_end_ms, now_ms);' 'NULL;'
mutant pool-inherit-both pool_heirs '^not ok.*emptied and dropped: the next pool,' src/pool/extension_notes.sql \
  'PERFORM pool_inherit(note.removed, note.removed_end_ms, now_ms);' ''
mutant pool-inherit-fence pool_heirs '^not ok.*the next pool,' src/pool/extension_notes.sql \
  'greatest(fence_ms, until_ms)' 'fence_ms'

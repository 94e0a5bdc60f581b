# shellcheck shell=bash
portable=src/portable/snowflake.sql
mutant portable-gate portable_promise '^not ok.*behind the gate' "$portable" \
  'LOCK snowflake_portable.gate IN SHARE UPDATE EXCLUSIVE MODE;' ''
mutant portable-release portable_promise 'statement timeout' "$portable" \
  "RAISE SQLSTATE '55S99';" ''
mutant portable-counter portable_promise '^not ok.*another shard' "$portable" \
  'counter(word) < ids_per_tick(recorded_layout())' true
mutant portable-counter-first portable_promise '^not ok.*another shard' "$portable" \
  'word & -ids_per_tick(recorded_layout())' 'word & -2097152'
mutant portable-clock-back portable_promise '^not ok.*no duplicate' "$portable" \
  'ELSIF clock > reached THEN' 'ELSIF clock <> reached THEN'
mutant portable-horizon portable_promise '^not ok.*set back' "$portable" \
  'reached := greatest(word >> 21, (horizon >> 21) - 1);' 'reached := word >> 21;'
mutant portable-seed portable_copies '^not ok.*loaded 300 times' "$portable" \
  'AND was_horizon_set() THEN' 'AND false THEN'
mutant portable-seed-advance portable_promise '^not ok.*seed file.*snowflake_advance' "$portable" \
  'IF was_set OR NOT is_later THEN' 'IF NOT is_later THEN'
mutant portable-shard-diff portable_copies '^not ok.*keeps its shard after a schema diff' "$portable" \
  'RETURN choose_shard(recorded_shard(), recorded_origin());' 'RETURN recorded_shard();'
mutant portable-lock-timeout portable_copies '^not ok.*fails on its lock_timeout|until SELECT count.* >= 50' "$portable" \
  'SET lock_timeout = 0 AS' 'AS'
mutant portable-gate-tried portable_promise '^not ok.*does not queue' "$portable" \
  'LOCK snowflake_portable.gate IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;' ''
mutant portable-batch portable_promise '^not ok.*batch is durable' "$portable" \
  'PERFORM pass_tick(-1);' ''
mutant portable-jump portable_promise '^not ok.*jumps ahead' "$portable" \
  'ELSIF horizon_tick() > 0 AND' 'ELSIF false AND'
mutant portable-pool portable '^not ok.*pool' "$portable" \
  'ALTER SEQUENCE snowflake_portable.word CACHE 1;' ''
mutant portable-grants portable '^not ok.*default privileges' "$portable" \
  'WHERE grantee <> 0 AND' 'WHERE false AND'
mutant portable-lost-grants portable '^not ok.*without its grants' "$portable" \
  'IF are_grants_lost() AND' 'IF false AND'
mutant portable-to-extension portable_moves '^not ok.*above the old edition' src/portable/to_extension.sql \
  'horizon_tick() > 0' 'horizon_tick() < 0'
mutant portable-to-portable portable_moves '^not ok.*above the old edition' src/portable/to_portable.sql \
  'horizon_ms() > 0' 'horizon_ms() < 0'

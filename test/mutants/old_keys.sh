# shellcheck shell=bash
mutant old-key-time old_keys '^not ok.*the time from no ID' src/ids/fields.cpp \
  'if (is_old_key(fcinfo)) PG_RETURN_NULL();' ''
mutant old-key-bounds time_differential '^not ok.*the rows are the same' src/ids/fields.cpp \
  'PG_RETURN_INT64(std::max(*first, first_key_with_time(fcinfo, 2)));' 'PG_RETURN_INT64(*first);'
mutant rows-from time_queries '^\+3$' src/ids/planner/id_times.cpp \
  'list_length(from->functions) != 1' false
mutant small-keys old_keys '^not ok.*purge' src/ids/old_keys.cpp \
  'found.layout.largest_small_key(), bound' 'int64_t{0}, bound'
mutant old-keys-grant old_keys '^not ok.*no grants' src/ids/old_keys.cpp \
  'if (may_execute_ours("snowflake_set_old_keys", true)) return;' 'return;'
mutant recent-epoch old_keys '^not ok.*would be small' src/generator/admin.cpp \
  'layout.first_id_of_tick(now_ms) <= layout.largest_small_key()' false
mutant keep-minutes old_keys '^not ok.*six minutes' src/ids/partitions/maintain.sql \
  "keep < interval '1 day'" false
mutant keep-clock partitions '^not ok.*not believed' src/ids/partitions/maintain.sql \
  'clock := believed_time();' 'clock := clock_timestamp();'
mutant keep-layout partitions '^not ok.*javascript' src/ids/partitions/maintain.sql \
  'source.layout <> current_layout()' false
mutant keep-old-keys partitions '^not ok.*old keys reach' src/ids/partitions/_plan.sql \
  'greatest(old_keys(), ' 'greatest('

# shellcheck shell=bash
mutant old-key-time old_keys '^not ok.*protects the old keys|^not ok.*standby' src/ids/fields.cpp \
  'if (is_old_key(fcinfo)) PG_RETURN_NULL();' ''
mutant old-key-bounds time_differential '^not ok.*the rows are the same' src/ids/fields.cpp \
  'PG_RETURN_INT64(std::max(*first, first_key_with_time(fcinfo, 2)));' 'PG_RETURN_INT64(*first);'
mutant rows-from time_queries '^\+3$' src/ids/planner/id_times.cpp \
  'list_length(from->functions) != 1' false
mutant kept-sequence old_keys '^not ok.*changed by hand' src/ids/old_keys.cpp \
  'last > 0 && is_believed' 'false && is_believed'
mutant strangers-sequence old_keys '^not ok.*stranger' src/ids/old_keys.cpp \
  '&& belongs_to_database_owner(table)' ''
mutant keep-clock partitions '^not ok.*not believed' src/ids/partitions/maintain.sql \
  'clock := believed_time();' 'clock := clock_timestamp();'
mutant keep-layout partitions '^not ok.*javascript' src/ids/partitions/maintain.sql \
  'source.layout <> current_layout()' false
mutant keep-old-keys partitions '^not ok.*old keys reach' src/ids/partitions/_plan.sql \
  'greatest(old_keys(), ' 'greatest('

# shellcheck shell=bash
mutant convert-owner convert '^-42501 .*is owned by' src/convert/obstacles_objects.sql \
  "IF NOT pg_has_role(owner, 'USAGE') THEN" 'IF false THEN'
mutant convert-above convert '^-55000 .*largest value' src/convert/contents.sql \
  'seen.largest >= first_id(clock_timestamp()) THEN' 'false THEN'
mutant convert-inherited convert_survey '^-hard.child.t_id' src/convert/obstacles_columns.sql \
  'a.attinhcount > 1 OR' 'false AND'
mutant convert-typed convert_survey '^-hard.typed.t_id' src/convert/obstacles_columns.sql \
  'a.reloftype <> 0' false
mutant convert-member convert_survey '^-view hard.member' src/convert/obstacles_objects.sql \
  "o.id, 'e')" "o.id, '?')"
mutant convert-stored-rows convert_survey '^-column old of table' src/convert/dependents.sql \
  "relkind NOT IN ('v', 'c', 'f')" false
mutant convert-disabled convert_survey '^-constraint orphans' src/convert/obstacles_objects.sql \
  "tgenabled <> 'O'" false
mutant convert-as-owner convert_survey '^\+1$' src/convert/inspect.cpp \
  'SetUserIdAndSecContext(owner_of(table),' 'SetUserIdAndSecContext(owner_of(table) * 0 + GetUserId(),'
mutant convert-generated convert_carry '^-0A000 .*values would change' src/convert/obstacles_columns.sql \
  'IF may_scan AND' 'IF false AND'
mutant convert-old-keys convert_old_keys '^\+f$' src/convert/contents.sql \
  'WHERE largest_old > old_keys()' 'WHERE false'
mutant convert-swallowed convert_old_keys '^-public.likes.id holds IDs' src/convert/contents.sql \
  'WHERE smallest_id <= bound' 'WHERE false'
mutant convert-renew convert_limits '^not ok.*open connection' src/convert/renew.cpp \
  'renew(catalog, copy);' ''
mutant convert-renew-busy convert_definitions '^not ok.*being replaced' src/convert/renew.cpp \
  'if (try_lock(catalog, row))' 'if (true)'
mutant convert-renew-lock convert_definitions '^not ok.*waits, and succeeds' src/convert/renew.cpp 'lock_functions();' ''
mutant convert-definitions convert_definitions '^not ok.*in place: after the plan' src/convert/lock.cpp \
  'lock_definitions(relations);' ''
mutant convert-default-partition convert_survey '^-hard.managed.id' src/convert/inspect.cpp \
  'indexes[bound + 1] >= 0' 'indexes[bound + 1] >= 0 || partition_bound_has_default(partitions->boundinfo)'
mutant convert-latest convert_limits '^not ok.*newer than' src/convert/inspect.cpp \
  'PushActiveSnapshot(GetLatestSnapshot());' ''

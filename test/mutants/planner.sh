# shellcheck shell=bash
mutant twin-volatile copy '^\+.*\b1\|1\|' src/ids/planner/batched_copy.cpp \
  ', unreached}' '}'
mutant twin-outside-queries copy '^-.*Seq Scan|^\+.*snowflake_stable_twin' src/ids/planner/batched_copy.cpp \
  ' || request->root != nullptr' ''
mutant twin-rights copy '^-ERROR:  permission denied' src/ids/planner/batched_copy.cpp \
  '!may_execute(generator, GetUserId())' false
mutant bound-rights time_queries '^-ERROR:  permission denied' src/ids/planner/time_bounds.cpp \
  'root_->glob->dependsOnRole = true;' ''
mutant bound-volatile time_queries '^-16991$' src/ids/planner/time_bounds.cpp \
  '!contain_volatile_functions(as_node(time))' true
mutant bound-outer-join time_queries '^\+ERROR: .*LEFT JOIN snowflake_decode' src/ids/planner/id_times.cpp \
  '!bms_is_member(static_cast<int>(column.varno), scope.in_view)' false
mutant bound-planted time_queries '^\+(0|[0-9]{3,})$' src/ids/planner/nodes.h \
  'function->prolang == ClanguageId' true
mutant named-layout snowflake_id '^\+ERROR:  cannot change the layout' src/generator/generate.cpp \
  'require_layout(layout, catalog().layout);' ''
mutant named-layout-quickly snowflake_id '^\+ACCEPTED' src/generator/generate.cpp \
  'fits ? issue_quickly' 'true ? issue_quickly'
mutant converted-keys partitions '^not ok.*converted keys' src/ids/partitions/_plan.sql \
  'ELSE false END' 'ELSE true END'
mutant default-partition time_queries '^\+.*with_default.*by index' src/ids/planner/default_partitions.cpp \
  '!= InvalidOid) return true' '!= InvalidOid) return false'

# Builds the install script, and an update from each release, from the features' SQL files.
# src/updates/README.md explains the updates.

# In the order of their dependencies. A topic is a file, or a folder whose files go by their names.
TOPICS = module/editions ids/layouts generator/horizon generator/subscriptions generator/generator \
	generator/shard_sets ids/reading ids/text_forms ids/public/public_ids ids/routing ids/planner ids/aliases \
	ids/old_keys ids/public/keyring ids/partitions leases generator/stats ids/check convert \
	convert/online pool sharding sharding/placing
# 1.0 and 1.1 have none of their objects but functions, so updates from those run all their statements.
SINCE_1.2 = ids/aliases ids/old_keys ids/public/keyring convert convert/online pool sharding module/editions

STEPS_FROM_1.0 = 1.0--1.1 $(STEPS_FROM_1.1)
STEPS_FROM_1.1 = 1.1--1.2 $(STEPS_FROM_1.2)
STEPS_FROM_1.2 = 1.2--1.3

sql_in = $(sort $(wildcard $(addprefix $(srcdir)/src/,$1)))
files_of = $(call sql_in,$1.sql $1/*.sql)
steps = $(foreach step,$(STEPS_FROM_$*),$(call sql_in,updates/$(step)/$1/*.sql))
heading = printf '%s\n' '-- Built from src.' '\echo Use "$1" to load this file. \quit'
sql_sources := $(shell find $(srcdir)/src -name '*.sql' -o -name '*.awk' -o -name '*.mk')

snowflake--$(EXTVERSION).sql: $(sql_sources)
	$(call heading,CREATE EXTENSION snowflake) >$@
	cat $(call sql_in,module/prologue.sql) $(foreach topic,$(TOPICS),$(call files_of,$(topic))) \
		$(call sql_in,module/epilogue.sql) >>$@

snowflake--%--$(EXTVERSION).sql: $(sql_sources)
	$(call heading,ALTER EXTENSION snowflake UPDATE) >$@
	cat $(call sql_in,module/prologue.sql) $(call sql_in,updates/prologue.sql) $(call steps,before) >>$@
	awk -f $(srcdir)/src/updates/replace.awk from=$* $(foreach topic,$(TOPICS), \
		topic_since=$(if $(filter $(topic),$(SINCE_1.2)),1.2,1.0) $(call files_of,$(topic))) >>$@
	cat $(call steps,after) $(call sql_in,updates/sweep.sql) $(call sql_in,module/epilogue.sql) >>$@

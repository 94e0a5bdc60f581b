# Builds the install script, and an update from each release, from the topic files.

# In the order of their dependencies. A topic is a file, or a folder of files.
TOPICS = module/editions ids/layouts generator/horizon generator/generator ids/reading ids/text_forms \
	ids/public/public_ids ids/routing ids/planner ids/aliases ids/old_keys ids/public/keyring \
	ids/partitions leases generator/stats ids/check convert convert/online pool sharding
# No release has an object of these, but for functions, so an update runs every statement in them.
NEW_TOPICS = ids/aliases ids/old_keys ids/public/keyring convert convert/online pool sharding module/editions

STEPS_FROM_1.0 = 1.0--1.1 1.1--1.2
STEPS_FROM_1.1 = 1.1--1.2

sql_in = $(sort $(wildcard $(addprefix $(srcdir)/src/,$1)))
files_of = $(call sql_in,$1.sql $1/*.sql)
steps = $(foreach step,$(STEPS_FROM_$*),$(call sql_in,updates/$(step)/$1/*.sql))
heading = printf '%s\n' '-- Built from src.' '\echo Use "$1" to load this file. \quit'
sql_sources := $(shell find $(srcdir)/src -name '*.sql' -o -name '*.awk' -o -name '*.mk')

$(EXTENSION)--$(EXTVERSION).sql: $(sql_sources)
	$(call heading,CREATE EXTENSION $(EXTENSION)) >$@
	cat $(call sql_in,module/prologue.sql) $(foreach topic,$(TOPICS),$(call files_of,$(topic))) \
		$(call sql_in,module/epilogue.sql) >>$@

$(EXTENSION)--%--$(EXTVERSION).sql: $(sql_sources)
	$(call heading,ALTER EXTENSION $(EXTENSION) UPDATE) >$@
	cat $(call sql_in,module/prologue.sql) $(call sql_in,updates/prologue.sql) $(call steps,before) \
		$(call sql_in,updates/set_aside.sql) >>$@
	awk -f $(srcdir)/src/updates/replace.awk from=$* $(foreach topic,$(TOPICS), \
		is_new=$(if $(filter $(topic),$(NEW_TOPICS)),1,0) $(call files_of,$(topic))) >>$@
	cat $(call steps,after) $(call sql_in,updates/sweep.sql) $(call sql_in,module/epilogue.sql) >>$@

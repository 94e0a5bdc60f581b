# Builds the install script and the update from the topic files.

# In the order of their dependencies. A topic is a file, or a folder of files.
TOPICS = layouts generator reading text_forms public_ids routing planner partitions registry stats check \
	cluster convert

sql_in = $(sort $(wildcard $(addprefix $(srcdir)/src/sql/,$1)))
definitions = $(foreach topic,$(TOPICS),$(call sql_in,$(topic).sql $(topic)/*.sql))
heading = printf '%s\n' '-- Built from src/sql.' '\echo Use "$1" to load this file. \quit'
# The folders are there for a file that is taken away.
sql_sources := $(shell find $(srcdir)/src/sql)

$(EXTENSION)--$(EXTVERSION).sql: $(sql_sources)
	$(call heading,CREATE EXTENSION $(EXTENSION)) >$@
	cat $(call sql_in,prologue.sql) $(definitions) >>$@

$(EXTENSION)--$(UPDATE).sql: $(sql_sources)
	$(call heading,ALTER EXTENSION $(EXTENSION) UPDATE) >$@
	cat $(call sql_in,prologue.sql) $(call sql_in,updates/prologue.sql) \
		$(call sql_in,updates/$(UPDATE)/before/*.sql) >>$@
	awk -f $(srcdir)/src/sql/updates/replace.awk $(definitions) >>$@
	cat /dev/null $(call sql_in,updates/$(UPDATE)/after/*.sql) >>$@

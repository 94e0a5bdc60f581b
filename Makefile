EXTENSION = snowflake
VERSION = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
DATA = $(wildcard src/sql/released/$(EXTENSION)--*.sql)

MODULE_big = $(EXTENSION)
OBJS = $(patsubst %.cpp,%.o,$(wildcard src/core/*.cpp src/pg/*/*.cpp))

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTENSION)

# The server's headers count as system headers, so that warnings are about our code alone.
PG_CPPFLAGS = -Isrc -isystem $(includedir_server) -I$(includedir)
PG_CXXFLAGS = -std=c++20 -fno-exceptions -fno-rtti -Wall -Wextra -Wno-register $(if $(WERROR),-Werror)
SHLIB_LINK = -L$(libdir) -lpq -lstdc++

# The bitcode step ignores PG_CXXFLAGS, and so cannot compile C++20.
override with_llvm = no
override autodepend = yes

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# The archive for PGXN, of what is committed.
.PHONY: dist
dist:
	git archive --format=zip --prefix=$(EXTENSION)-$(VERSION).0/ -o $(EXTENSION)-$(VERSION).0.zip HEAD

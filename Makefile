# The sources, which in a VPATH build (make -f path/to/Makefile) are not in the current folder.
top := $(dir $(firstword $(MAKEFILE_LIST)))
sources = $(sort $(patsubst $(top)%,%,$(wildcard $(addprefix $(top),$1))))

EXTENSION = snowflake
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(top)$(EXTENSION).control)
RELEASED = 1.0 1.1 1.2
DATA_built = $(EXTENSION)--$(EXTVERSION).sql $(RELEASED:%=$(EXTENSION)--%--$(EXTVERSION).sql)

MODULE_big = $(EXTENSION)
OBJS = $(patsubst %.cpp,%.o,$(filter-out src/leases/etcd/%,$(call sources,src/*/*.cpp src/*/*/*.cpp)))
EXTRA_CLEAN = $(OBJS:.o=.d) tmp_check

REGRESS = $(basename $(notdir $(call sources,sql/*.sql)))
REGRESS_OPTS = --load-extension=$(EXTENSION)
PROVE_TESTS = test/t/*/*.pl
export SOURCE_DIR = $(abspath $(top))

# The server's headers count as system headers, so that warnings are about our code alone.
PG_CPPFLAGS = -I$(top)src -isystem $(includedir_server) -I$(includedir)
PG_CXXFLAGS = -std=c++20 -fno-exceptions -fno-rtti -Wall -Wextra -Wno-register $(if $(WERROR),-Werror)
SHLIB_LINK = -L$(libdir) -lpq -lstdc++

# with_ssl is the server's own choice.
PG_CPPFLAGS += $(if $(filter openssl,$(with_ssl)),,-DWITHOUT_OPENSSL)
SHLIB_LINK += $(if $(filter openssl,$(with_ssl)),-lcrypto)

# The bitcode step ignores PG_CXXFLAGS, and so cannot compile C++20.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
include $(top)src/module/scripts.mk
-include $(top)src/leases/etcd/module.mk

# PGXS's own rule makes no folders, and mixes up the dependencies of two files with one name.
%.o: %.cpp
	@$(MKDIR_P) $(@D)
	$(CXX) $(CXXFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<
-include $(OBJS:.o=.d)

.DELETE_ON_ERROR:
.PHONY: prove_installcheck dist

prove_installcheck: PG_PROVE_FLAGS += -I test/lib
prove_installcheck:
	$(prove_installcheck)

# The archive for PGXN, of what is committed.
dist:
	git -C $(top) archive --format=zip --prefix=$(EXTENSION)-$(EXTVERSION).0/ HEAD \
		>$(EXTENSION)-$(EXTVERSION).0.zip

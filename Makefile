# The sources, which in a VPATH build (make -f path/to/Makefile) are not in the current folder.
top := $(dir $(firstword $(MAKEFILE_LIST)))
sources = $(sort $(patsubst $(top)%,%,$(wildcard $(addprefix $(top),$1))))

EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(top)snowflake.control)
RELEASED = 1.0 1.1 1.2

# The main library makes and reads IDs. It loads the others when they are first needed, so
# `make OTHER_LIBRARIES=` builds an extension that works without them. PGXS links one library
# at a time, and so this file runs itself for each of the others.
LIBRARY = snowflake
OTHER_LIBRARIES = snowflake_leases snowflake_tools $(if $(filter yes,$(WITH_ETCD)),snowflake_etcd)

code_in = $(call sources,$(1:%=src/%/*.cpp))
snowflake_code = $(call code_in,generator generator/* ids ids/* pool module */triggers)
snowflake_leases_code = $(call code_in,leases)
snowflake_etcd_code = $(call code_in,leases/etcd)
snowflake_tools_code = $(filter-out $(snowflake_code),$(call code_in,convert convert/* sharding sharding/*))
all_objects = $(patsubst %.cpp,%.o,$(call code_in,* */*)) $(forwards)

# Each library takes from this archive what it uses.
common = src/common.a
forwards = src/module/forwards.o

MODULE_big = $(LIBRARY)
OBJS = $(sort $($(LIBRARY)_code:.cpp=.o) src/module/interface.o)
SHLIB_LINK = $(common) $($(LIBRARY)_links)

ifeq ($(LIBRARY),snowflake)
EXTENSION = snowflake
DATA_built = snowflake--$(EXTVERSION).sql $(RELEASED:%=snowflake--%--$(EXTVERSION).sql)
OBJS += $(forwards)
EXTRA_CLEAN = $(all_objects) $(all_objects:.o=.d) $(common) snowflake_*$(DLSUFFIX) tmp_check
else
# They call the main library, which the linker of macOS must be told is there at run time.
darwin_links = -undefined dynamic_lookup
SHLIB_LINK += $($(PORTNAME)_links)
endif

REGRESS = $(basename $(notdir $(call sources,sql/*.sql)))
REGRESS_OPTS = --load-extension=snowflake
PROVE_TESTS = test/t/*/*.pl
export SOURCE_DIR = $(abspath $(top))

# The server's headers count as system headers, so that warnings are about our code alone.
# libpq's must too, or they would be searched first, and they may be of a newer version with its own
# c.h. Naming /usr/include would break the C++ library's #include_next.
PG_CPPFLAGS = -I$(top)src \
	$(addprefix -isystem ,$(includedir_server) $(includedir_internal) $(filter-out /usr/include,$(includedir)))
PG_CXXFLAGS = -std=c++20 -fno-exceptions -fno-rtti -fvisibility=hidden -fno-semantic-interposition \
	-Wall -Wextra -Wno-register $(if $(WERROR),-Werror)
# clang objects to the flags of a server built by GCC, to HOLD_INTERRUPTS, and to the cast that
# expression_tree_walker needs.
PG_CXXFLAGS += $(if $(findstring clang,$(CXX)),-Wno-unknown-warning-option -Wno-deprecated-volatile \
	-Wno-cast-function-type-strict)
snowflake_leases_links = -L$(libdir) -lpq
snowflake_tools_links = -L$(libdir) -lpq
snowflake_etcd_links = $(ETCD_LIBS)

# with_ssl is the server's own choice.
PG_CPPFLAGS += $(if $(filter openssl,$(with_ssl)),,-DWITHOUT_OPENSSL)
snowflake_links = $(if $(filter openssl,$(with_ssl)),-lcrypto)

# The bitcode step ignores PG_CXXFLAGS, and so cannot compile C++20.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
include $(top)src/module/scripts.mk

# PGXS would link with the C compiler, which does not know the C++ library.
COMPILER = $(CXX) $(CXXFLAGS)

# pgEdge's extension has the same name, and so the same files. The check is not in a rule, since
# make -j would copy files meanwhile.
installed_control = $(wildcard $(DESTDIR)$(datadir)/extension/snowflake.control)
ifneq ($(and $(filter install% uninstall%,$(MAKECMDGOALS)),$(installed_control)),)
ifeq ($(shell grep 'unique, time-ordered 64-bit IDs' '$(installed_control)'),)
$(error $(installed_control) belongs to another extension named snowflake, such as pgEdge's. \
	Move your databases off that extension and uninstall it first: see docs/converting.md)
endif
endif

# Leases in etcd are built where libcurl and nlohmann-json are installed, unless WITH_ETCD=no.
# ETCD_CPPFLAGS and ETCD_LIBS say where they are, if the compiler does not know.
ETCD_LIBS ?= -lcurl
ifndef WITH_ETCD
export WITH_ETCD := $(shell $(CXX) -std=c++20 $(CPPFLAGS) $(ETCD_CPPFLAGS) -M -include curl/curl.h \
	-include nlohmann/json.hpp -x c++ /dev/null >/dev/null 2>&1 && echo yes || echo no)
endif
# That code waits for the network, so a quick build is worth more than quick code.
$(snowflake_etcd_code:.cpp=.o): override CXXFLAGS += -fexceptions -O1 -g1 $(ETCD_CPPFLAGS)

ifeq ($(LIBRARY),snowflake)
for_library = $(MAKE) --no-print-directory -f $(top)Makefile LIBRARY=$*
all: $(OTHER_LIBRARIES:%=all-%)
	@test $(WITH_ETCD) = yes || echo 'Leases in etcd are left out: they need the headers of libcurl and nlohmann-json.'
install: $(OTHER_LIBRARIES:%=install-%)
uninstall: $(OTHER_LIBRARIES:%=uninstall-%)
$(OTHER_LIBRARIES:%=all-%): all-%: $(common) src/module/interface.o
	+$(for_library) all
$(OTHER_LIBRARIES:%=install-%): install-%: all-%
	+$(for_library) install
$(OTHER_LIBRARIES:%=uninstall-%): uninstall-%:
	+$(for_library) uninstall
endif

$(shlib): $(common)
$(common): $(patsubst %.cpp,%.o,$(call code_in,core support))
	rm -f $@ && $(AR) crs $@ $^

# src/module/forward.h explains these.
forwards_to = sed -n 's/^SQL_FUNCTION(\([a-z0-9_]*\)).*/FORWARD($1, \1)/p' $(addprefix $(top),$($1_code))
$(forwards): $(addprefix $(top),$(snowflake_leases_code) $(snowflake_tools_code)) src/support/libraries.o
	@$(MKDIR_P) $(@D)
	{ echo '#include "module/forward.h"'; $(call forwards_to,snowflake_leases); $(call forwards_to,snowflake_tools); } | \
		$(CXX) $(CXXFLAGS) $(CPPFLAGS) -x c++ -c -o $@ -

# PGXS's own rule makes no folders, and mixes up the dependencies of two files with one name.
%.o: %.cpp
	@$(MKDIR_P) $(@D)
	$(CXX) $(CXXFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<
-include $(all_objects:.o=.d)

.DELETE_ON_ERROR:
.PHONY: prove_installcheck dist

prove_installcheck: PG_PROVE_FLAGS += -I test/lib
prove_installcheck:
	$(prove_installcheck)

# The archive for PGXN, of what is committed.
dist:
	git -C $(top) archive --format=zip --prefix=snowflake-$(EXTVERSION).0/ HEAD \
		>snowflake-$(EXTVERSION).0.zip

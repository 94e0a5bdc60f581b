# The module for leases in etcd. It is built where libcurl and nlohmann-json are installed, unless
# WITH_ETCD=no. ETCD_CPPFLAGS and ETCD_LIBS say where they are, if the compiler does not know.
ETCD_LIBS ?= -lcurl
ifndef WITH_ETCD
WITH_ETCD := $(shell $(CXX) -std=c++20 $(CPPFLAGS) $(ETCD_CPPFLAGS) -M -include curl/curl.h \
	-include nlohmann/json.hpp -x c++ /dev/null >/dev/null 2>&1 && echo yes || echo no)
endif

etcd_module = snowflake_etcd.so
etcd_objects = $(patsubst %.cpp,%.o,$(call sources,src/leases/etcd/*.cpp))
EXTRA_CLEAN += $(etcd_module) $(etcd_objects) $(etcd_objects:.o=.d)

.PHONY: etcd install-etcd uninstall-etcd
all: etcd
uninstall: uninstall-etcd

ifeq ($(WITH_ETCD),yes)
etcd: $(etcd_module)
install: install-etcd
else
etcd:
	@echo 'Leases in etcd are left out: they need the headers of libcurl and nlohmann-json.'
endif

# It waits for the network, so a quick build is worth more than quick code.
$(etcd_objects): override CXXFLAGS += -fexceptions -fvisibility=hidden -O1 -g1 $(ETCD_CPPFLAGS)
-include $(etcd_objects:.o=.d)

$(etcd_module): $(etcd_objects) $(filter src/core/registry%,$(OBJS))
	$(CXX) $(CXXFLAGS) -shared -o $@ $^ $(LDFLAGS) $(LDFLAGS_SL) $(ETCD_LIBS)

install-etcd: $(etcd_module) installdirs
	$(INSTALL_SHLIB) $< '$(DESTDIR)$(pkglibdir)/'

uninstall-etcd:
	rm -f '$(DESTDIR)$(pkglibdir)/$(etcd_module)'

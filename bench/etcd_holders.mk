# Read after the top Makefile: the module's objects link only with the server's own compiler.
bench/etcd_holders: bench/etcd_holders.cpp $(etcd_objects) $(filter src/core/registry%,$(OBJS))
	$(CXX) $(CXXFLAGS) -fexceptions $(CPPFLAGS) -o $@ $^ $(LDFLAGS) $(ETCD_LIBS) -L$(pkglibdir) -lpgcommon -pthread

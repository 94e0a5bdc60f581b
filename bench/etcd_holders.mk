# Read after the top Makefile: the module's objects link only with the server's own compiler.
bench/etcd_holders: bench/etcd_holders.cpp $(snowflake_etcd_code:.cpp=.o) $(common)
	$(CXX) $(CXXFLAGS) -fexceptions $(CPPFLAGS) -o $@ $^ $(LDFLAGS) $(ETCD_LIBS) -L$(pkglibdir) -lpgcommon -pthread

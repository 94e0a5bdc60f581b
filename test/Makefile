# The test programs that are written in C++. scripts/test builds and runs them.
BUILD ?= build
PG_CONFIG ?= pg_config

CORE = $(wildcard ../src/core/*.cpp)
UNIT = $(wildcard unit/*.cpp)
HEADERS = $(wildcard ../src/core/*.h unit/*.h fuzz/*.h)
FLAGS = -std=c++20 -g -O1 -Wall -Wextra -I../src -D_GLIBCXX_ASSERTIONS
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all
BOOST = -DBOOST_TEST_DYN_LINK
BOOST_LIBS = -lboost_unit_test_framework -pthread

.PHONY: unit fuzz clients
unit: $(BUILD)/unit $(BUILD)/threads
fuzz: $(patsubst fuzz/%.cpp,$(BUILD)/fuzz-%,$(wildcard fuzz/*.cpp))
clients: $(BUILD)/clients

vpath %.cpp unit ../src/core

$(BUILD)/%.o: %.cpp | $(BUILD)
	$(CXX) $(FLAGS) $(SANITIZE) $(BOOST) -MMD -MP -c $< -o $@
-include $(wildcard $(BUILD)/*.d)

$(BUILD)/unit: $(patsubst %.cpp,$(BUILD)/%.o,$(notdir $(CORE) $(UNIT)))
	$(CXX) $(SANITIZE) $^ $(BOOST_LIBS) -lcrypto -o $@

$(BUILD)/threads: unit/main.cpp unit/threads_test.cpp $(HEADERS) | $(BUILD)
	$(CXX) $(FLAGS) -fsanitize=thread $(BOOST) $(filter %.cpp,$^) $(BOOST_LIBS) -o $@

$(BUILD)/%.fuzz.o: %.cpp $(HEADERS) | $(BUILD)
	clang++ $(FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -c $< -o $@
.SECONDARY:

$(BUILD)/fuzz-%: fuzz/%.cpp $(patsubst %.cpp,$(BUILD)/%.fuzz.o,$(notdir $(CORE)))
	clang++ $(FLAGS) $(SANITIZE) -fsanitize=fuzzer $^ -o $@

$(BUILD)/clients: torture/clients.cpp | $(BUILD)
	$(CXX) $(FLAGS) -O2 -I$(shell $(PG_CONFIG) --includedir) $< -pthread \
		-L$(shell $(PG_CONFIG) --libdir) -Wl,-rpath,$(shell $(PG_CONFIG) --libdir) -lpq -o $@

$(BUILD):
	mkdir -p $@

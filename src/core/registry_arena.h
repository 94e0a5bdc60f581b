// An arena for callers that may have destructors.
#pragma once

#include <vector>

#include "core/registry.h"

namespace snowflake {

class HeapArena {
 public:
  operator Arena() noexcept { return {allocate, this}; }

 private:
  static void* allocate(void* self, size_t bytes) {
    return static_cast<HeapArena*>(self)->blocks_.emplace_back(bytes).data();
  }

  std::vector<std::vector<std::byte>> blocks_;
};

}  // namespace snowflake

// The keys of a layout, and what other libraries call them.
#pragma once

#include <cstddef>
#include <string_view>

namespace snowflake {

// In the order that they are applied. A datacenter's bits are added to the shard's.
enum Key : size_t { kTime, kShard, kDatacenter, kSequence, kTick, kEpoch, kLowest, kKeyCount };

// kKeyCount if the word is none.
Key find_key(std::string_view word) noexcept;

}  // namespace snowflake

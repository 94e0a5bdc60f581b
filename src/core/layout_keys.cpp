#include "core/layout_keys.h"

#include <utility>

#include "core/scanner.h"

namespace snowflake {
namespace {

// Sonyflake's names, such as BitsMachineID, are not here: its settings leave out that the machine
// is the lowest field, and so would be misread.
constexpr auto kNames = std::to_array<std::pair<std::string_view, Key>>({
    {"time", kTime},
    {"timestamp", kTime},
    {"shard", kShard},
    {"worker", kShard},
    {"node", kShard},
    {"machine", kShard},
    {"datacenter", kDatacenter},
    {"sequence", kSequence},
    {"seq", kSequence},
    {"step", kSequence},
    {"counter", kSequence},
    {"tick", kTick},
    {"epoch", kEpoch},
    {"twepoch", kEpoch},
    {"customepoch", kEpoch},
    {"lowest", kLowest},
});

// So that camelCase, snake_case and kebab-case are all one.
bool take_letters(Scanner& in, std::string_view letters) noexcept {
  Scanner ahead = in;
  for (const char letter : letters) {
    ahead.take_while([](char c) { return c == '_' || c == '-'; });
    if (!ahead.take({&letter, 1})) return false;
  }
  in = ahead;
  return true;
}

}  // namespace

Key find_key(std::string_view word) noexcept {
  for (const auto& [name, key] : kNames) {
    Scanner in{word};
    if (!take_letters(in, name)) continue;
    // workerIdBits is a width, but workerId is some worker's number.
    if (key <= kSequence && !take_letters(in, "bits")) take_letters(in, "idbits");
    if (in.done()) return key;
  }
  return kKeyCount;
}

}  // namespace snowflake

#include "core/identify.h"

#include <string>

#include "target.h"

void check(std::string_view input) {
  using namespace snowflake;
  constexpr int64_t kNowMs = 1'800'000'000'000;
  const Readings bare = identify(input, kDefaultLayout, kNowMs);
  for (const Reading& reading : bare.all()) {
    require(reading.time_us > 0 && reading.time_us / 1000 <= kNowMs + 86'400'000);
  }
  if (bare.count > 0 && input.find_first_of("\"'`\xE2") == std::string_view::npos) {
    require(identify(" \"" + std::string{input} + "\"\n", kDefaultLayout, kNowMs).count ==
            bare.count);
  }
}

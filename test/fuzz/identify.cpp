#include <string>

#include "core/pasted.h"

#include "target.h"

void check(std::string_view input) {
  using namespace snowflake;
  constexpr Reader kReader{kDefaultLayout, INT64_MIN, 1'800'000'000'000};
  constexpr std::string_view kId = "856165981072306191";
  // Room for two of the longest IDs. The search tries each stretch, which takes long here.
  input = input.substr(0, 80);

  const PastedIds found = find_ids(input, kReader);
  for (const Candidate& id : found.all()) {
    const Readings readings = identify(id, kReader);
    require(readings.count > 0 && input.find(id.text) != std::string_view::npos);
    for (const Reading& reading : readings.all()) {
      require(reading.time_us > 0 && reading.time_us / 1000 <= kReader.now_ms + 86'400'000);
    }
  }

  // Nothing around it hides an ID.
  if (input.size() > 6) return;
  const std::string around{input};
  const std::string text = around + "/" + std::string{kId} + "?" + around;
  const PastedIds among = find_ids(text, kReader);
  require(std::any_of(among.all().begin(), among.all().end(),
                      [&](const Candidate& id) { return id.text == kId; }));
}

#include <array>
#include <charconv>

#include "snowflake/client.h"

namespace snowflake {

Layout read_layout(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  std::string_view rest = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  rest.remove_prefix(std::min(rest.find_first_not_of(kBlanks), rest.size()));
  bool is_read = true;
  const auto take = [&](std::string_view word) {
    const bool is_next = rest.starts_with(word);
    if (is_next) rest.remove_prefix(word.size());
    return is_next;
  };
  const auto number_after = [&](std::string_view word, int most) {
    int number = -1;
    if (take(word)) {
      rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr -
                         rest.data());
    }
    is_read = is_read && number >= 0 && number <= most;
    return is_read ? number : 0;
  };

  Layout layout{};
  layout.time_bits = number_after("time=", 64);
  layout.shard_bits = number_after(" shard=", kMaxFieldBits);
  layout.sequence_bits = number_after(" sequence=", kMaxFieldBits);
  layout.tick_ms = take(" tick=1s") ? kMaxTickMs : number_after(" tick=", kMaxTickMs);
  take("ms");
  const std::array day{number_after(" epoch=", 9999), number_after("-", 12), number_after("-", 31)};
  const std::array time{number_after("T", 23), number_after(":", 59), number_after(":", 59),
                        number_after(".", 999)};
  const auto date = std::chrono::year{day[0]} / day[1] / day[2];
  layout.epoch_ms =
      std::chrono::milliseconds{std::chrono::sys_days{date}.time_since_epoch()}.count() +
      ((time[0] * 60 + time[1]) * 60 + time[2]) * int64_t{1000} + time[3];
  layout.shard_lowest = rest == "Z lowest=shard";

  if (is_read && date.ok() && layout.is_valid() &&
      (layout.shard_lowest || rest == "Z lowest=sequence")) {
    return layout;
  }
  throw std::invalid_argument("'" + std::string(text) +
                              "' is not a layout as snowflake_current_layout() prints it");
}

Fields decode(int64_t id, const Layout& layout) {
  if (layout.holds(id)) return layout.decode(id);
  throw std::out_of_range(std::to_string(id) + " is not an ID of the layout");
}

}  // namespace snowflake

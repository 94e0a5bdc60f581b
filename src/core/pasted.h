// Finds the IDs in whatever was pasted: a link, a line of JSON or code, a spreadsheet's cell.
//
// There is one rule. A candidate is a stretch of the text that cuts no run of letters and digits,
// and that as a whole has the shape of an ID. Where two overlap, the longer one wins.
#pragma once

#include "core/identify.h"
#include "core/scanner.h"

namespace snowflake {

struct PastedIds {
  std::array<Candidate, kMaxTextBytes / 2 + 1> items;  // no two touch
  size_t count;
  std::string_view rounded;  // a number as large as an ID, in a float's notation

  std::span<const Candidate> all() const noexcept { return {items.data(), count}; }
};

// Those that have a reading, each once, in the order of the text. That is UTF-8, and has
// kMaxTextBytes at most.
PastedIds find_ids(std::string_view text, const Reader& reader) noexcept;

}  // namespace snowflake

#include "core/layout_text.h"

#include "target.h"

void check(std::string_view input) {
  using namespace snowflake;
  const ParsedLayout parsed = parse_layout(input);
  require(input.find(parsed.culprit) != std::string_view::npos);
  if (parsed.fault != LayoutFault::none) return;

  const Layout& layout = parsed.layout;
  const LayoutText text = format_layout(layout);
  const ParsedLayout again = parse_layout(text.data());
  require(layout.is_valid() && again.fault == LayoutFault::none && again.layout == layout);
  require(layout.compose(layout.decode(layout.last_id())) == layout.last_id());
}

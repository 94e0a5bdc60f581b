// What the library adds to the planner when it is loaded.
#pragma once

namespace snowflake {

void install_planner_hooks();

}  // namespace snowflake

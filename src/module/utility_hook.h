// The two commands that we have a say in.
#pragma once

namespace snowflake {

void install_utility_hook();

}  // namespace snowflake

// What one of our libraries offers to the others. All other symbols are hidden, which makes a
// library quicker to load.
#pragma once

#define EXPORTED __attribute__((visibility("default")))

namespace snowflake {

// Raise it with any change to a released EXPORTED declaration, or to a type that one uses. After a
// package upgrade, a connection with the old main library can try to load a new one.
inline constexpr int kInterfaceVersion = 1;

}  // namespace snowflake

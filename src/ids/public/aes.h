// AES from the server's OpenSSL.
#pragma once

#include "core/ff1.h"

namespace snowflake {

// A backend has one key at a time, so only its latest Aes may be used.
class Aes {
 public:
  // Fails with 0A000 without OpenSSL, and with 22023 on a key of the wrong length.
  explicit Aes(Bytes key);

  void encrypt(Block& block) const;
};

}  // namespace snowflake

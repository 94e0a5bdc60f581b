#include "ids/public/aes.h"

#include "support/problem.h"

#ifdef WITHOUT_OPENSSL

namespace snowflake {

Aes::Aes(Bytes /*key*/) {
  fail({ERRCODE_FEATURE_NOT_SUPPORTED,
        "encrypting IDs needs OpenSSL, which this build does not have",
        "Build the extension against a PostgreSQL that was configured with OpenSSL."});
}

void Aes::encrypt(Block& /*block*/) const { pg_unreachable(); }

}  // namespace snowflake

#else

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>

namespace snowflake {
namespace {

// Setting a key costs more than encrypting an ID, so the last one stays set.
EVP_CIPHER_CTX* context = nullptr;
std::array<uint8_t, 32> last_key;
std::optional<size_t> last_key_size;

[[noreturn]] void fail_in_openssl() {
  last_key_size.reset();
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();  // or the connection's TLS would take it for its own
  elog(ERROR, "OpenSSL could not run AES: %s", reason != nullptr ? reason : "no reason given");
}

const EVP_CIPHER* cipher_for(Bytes key) {
  if (key.size() == 16) return EVP_aes_128_ecb();
  if (key.size() == 24) return EVP_aes_192_ecb();
  if (key.size() == 32) return EVP_aes_256_ecb();
  fail({ERRCODE_INVALID_PARAMETER_VALUE, psprintf("invalid key length: %zu bytes", key.size()),
        "Use 16, 24 or 32 random bytes. To give them in hexadecimal, use decode(..., 'hex'). "
        "For a key's name, call snowflake_encrypt_with()."});
}

}  // namespace

Aes::Aes(Bytes key) {
  if (key.size() == last_key_size && CRYPTO_memcmp(key.data(), last_key.data(), key.size()) == 0) {
    return;
  }
  const EVP_CIPHER* cipher = cipher_for(key);
  if (context == nullptr) context = EVP_CIPHER_CTX_new();
  if (context == nullptr ||
      EVP_EncryptInit_ex(context, cipher, nullptr, key.data(), nullptr) != 1) {
    fail_in_openssl();
  }
  std::copy(key.begin(), key.end(), last_key.begin());
  last_key_size = key.size();
}

void Aes::encrypt(Block& block) const {
  constexpr int kSize = sizeof(Block);
  int written = 0;
  if (EVP_EncryptUpdate(context, block.data(), &written, block.data(), kSize) != 1 ||
      written != kSize) {
    fail_in_openssl();
  }
}

}  // namespace snowflake

#endif

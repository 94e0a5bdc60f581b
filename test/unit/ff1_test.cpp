#include "core/ff1.h"

#include <openssl/evp.h>

#include <boost/algorithm/hex.hpp>
#include <memory>

#include "support.h"

namespace snowflake::testing {
namespace {

std::vector<uint8_t> from_hex(std::string_view hex) {
  std::vector<uint8_t> bytes;
  boost::algorithm::unhex(hex, std::back_inserter(bytes));
  return bytes;
}

// Under the first bits of the key of NIST's samples.
class SampleAes {
 public:
  explicit SampleAes(int bits) {
    const auto key = from_hex("2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94");
    const auto* cipher = EVP_get_cipherbyname(("aes-" + std::to_string(bits) + "-ecb").c_str());
    BOOST_TEST_REQUIRE(EVP_EncryptInit_ex(context_.get(), cipher, nullptr, key.data(), nullptr));
  }

  void encrypt(Block& block) const {
    int written = 0;
    EVP_EncryptUpdate(context_.get(), block.data(), &written, block.data(), sizeof block);
  }

 private:
  std::shared_ptr<EVP_CIPHER_CTX> context_{EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
};

Halves halves(const std::string& digits, int radix) {
  return {std::stoull(digits.substr(0, digits.size() / 2), nullptr, radix),
          std::stoull(digits.substr(digits.size() / 2), nullptr, radix)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(ff1)

// The nine that NIST publishes for FF1: three inputs under each of three keys.
BOOST_AUTO_TEST_CASE(published_samples) {
  const std::array<std::tuple<int, std::string, std::string_view>, 3> inputs{
      {{10, "0123456789", ""},
       {10, "0123456789", "39383736353433323130"},
       {36, "0123456789abcdefghi", "3737373770717273373737"}}};
  const std::vector<std::pair<int, std::array<std::string, 3>>> outputs{
      {128, {"2433477484", "6124200773", "a9tv40mll9kdu509eum"}},
      {192, {"2830668132", "2496655549", "xbj3kv35jrawxv32ysr"}},
      {256, {"6657667009", "1001623463", "xs8a0azh2avyalyzuwd"}}};
  for (const auto& [key_bits, encrypted] : outputs) {
    const SampleAes aes{key_bits};
    for (size_t n = 0; n < inputs.size(); ++n) {
      const auto& [radix, plain, tweak] = inputs[n];
      const Ff1 cipher(aes, radix, plain.size(), from_hex(tweak));
      BOOST_TEST((cipher.encrypt(halves(plain, radix)) == halves(encrypted[n], radix)),
                 encrypted[n]);
      BOOST_TEST((cipher.decrypt(halves(encrypted[n], radix)) == halves(plain, radix)),
                 encrypted[n]);
    }
  }
}

BOOST_AUTO_TEST_CASE(ids_come_back_and_are_never_negative) {
  const SampleAes aes{256};
  for_many_seeds([&](Random& random) {
    const std::vector<uint8_t> tweak(random.between(0, 40), random.between(0, 255));
    const int64_t id = random.id_up_to(INT64_MAX);
    const int64_t encrypted = permute_id(aes, tweak, id, false);
    BOOST_TEST((encrypted >= 0 && encrypted != id));
    BOOST_TEST(permute_id(aes, tweak, encrypted, true) == id);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing

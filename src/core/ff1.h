// FF1, the format-preserving cipher of NIST SP 800-38G, for numbers whose halves fit 56 bits. The
// letters in the comments are the standard's.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace snowflake {

using Block = std::array<uint8_t, 16>;
using Bytes = std::span<const uint8_t>;

// AES under some key.
template <typename T>
concept BlockCipher = requires(const T cipher, Block& block) {
  cipher.encrypt(block);
};

// A number of n digits: its first n / 2, and the rest.
struct Halves {
  uint64_t left;
  uint64_t right;

  bool operator==(const Halves&) const = default;
};

template <BlockCipher Cipher>
class Ff1 {
 public:
  // Of the text P || Q, only the end differs between rounds. The MAC of the rest is taken here.
  Ff1(const Cipher& cipher, uint32_t radix, uint32_t digits, Bytes tweak) : cipher_(cipher) {
    for (uint32_t n = 0; n < digits; ++n) moduli_[n < digits / 2 ? 0 : 1] *= radix;
    while ((moduli_[1] - 1) >> (8 * half_bytes_) != 0) ++half_bytes_;

    absorb(0x010201, 3);
    absorb(radix, 3);
    absorb(kRounds, 1);
    absorb(digits / 2, 1);
    absorb(digits, 4);
    absorb(tweak.size(), 4);
    for (const uint8_t byte : tweak) absorb(byte, 1);
    do absorb(0, 1);  // the padding, and the place of the round's number
    while (filled_ != mac_.size() - half_bytes_);
  }

  Halves encrypt(Halves x) const {
    for (int round = 0; round < kRounds; ++round) {
      x = {x.right, (x.left + scramble(round, x.right)) % moduli_[round % 2]};
    }
    return x;
  }

  Halves decrypt(Halves x) const {
    for (int round = kRounds; round-- > 0;) {
      const uint64_t modulus = moduli_[round % 2];
      x = {(x.right + modulus - scramble(round, x.left)) % modulus, x.left};
    }
    return x;
  }

 private:
  static constexpr int kRounds = 10;

  void absorb(uint64_t number, int bytes) {
    while (bytes-- > 0) {
      if (filled_ == mac_.size()) {
        cipher_.encrypt(mac_);
        filled_ = 0;
      }
      mac_[filled_++] ^= static_cast<uint8_t>(number >> (8 * bytes));
    }
  }

  // y, modulo the size of the half that it is added to.
  uint64_t scramble(int round, uint64_t half) const {
    Block block = mac_;
    block[filled_ - 1] ^= static_cast<uint8_t>(round);
    for (size_t n = block.size(); n-- > filled_; half >>= 8) block[n] ^= static_cast<uint8_t>(half);
    cipher_.encrypt(block);

    const uint64_t modulus = moduli_[round % 2];
    const size_t length = half_bytes_ <= 4 ? 8 : 12;  // d
    uint64_t y = 0;
    for (size_t n = 0; n < length; ++n) y = (n < 8 ? y : y % modulus) << 8 | block[n];
    return y % modulus;
  }

  const Cipher& cipher_;
  std::array<uint64_t, 2> moduli_{1, 1};  // of the left half and the right
  size_t half_bytes_ = 0;                 // b
  Block mac_{};                           // CBC's state, with the block so far mixed in
  size_t filled_ = 0;
};

// An ID that is not negative is 63 digits of radix 2.
template <BlockCipher Cipher>
int64_t permute_id(const Cipher& cipher, Bytes tweak, int64_t id, bool decrypts) {
  const Ff1 ff1{cipher, 2, 63, tweak};
  const Halves given{static_cast<uint64_t>(id) >> 32, static_cast<uint32_t>(id)};
  const Halves result = decrypts ? ff1.decrypt(given) : ff1.encrypt(given);
  return static_cast<int64_t>(result.left << 32 | result.right);
}

}  // namespace snowflake

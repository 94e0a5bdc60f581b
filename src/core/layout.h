// Where time, shard and sequence sit in an ID, and the arithmetic between them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace snowflake {

// Times are Unix milliseconds unless their name says otherwise.
inline constexpr int64_t kEarliestEpochMs = -62'135'596'800'000;  // 0001-01-01
inline constexpr int64_t kLatestEpochMs = 253'402'300'799'999;    // the end of 9999
inline constexpr int64_t kEndOfTimeMs = 9'200'000'000'000'000;    // still a timestamptz
inline constexpr int kMaxFieldBits = 31;  // shard and sequence decode to an SQL integer
inline constexpr int kMaxTickMs = 1000;

struct Fields {
  int64_t time_ms;
  int64_t shard;
  int64_t sequence;

  bool operator==(const Fields&) const = default;
};

// These 16 bytes are also the on-disk form of snowflake_layout, so they cannot change.
struct Layout {
  int64_t epoch_ms;
  uint16_t tick_ms;
  uint8_t time_bits;
  uint8_t shard_bits;
  uint8_t sequence_bits;
  bool shard_lowest = false;
  uint16_t padding = 0;

  bool operator==(const Layout&) const = default;

  constexpr int low_bits() const noexcept { return shard_bits + sequence_bits; }
  constexpr int shard_shift() const noexcept { return shard_lowest ? 0 : sequence_bits; }
  constexpr int sequence_shift() const noexcept { return shard_lowest ? shard_bits : 0; }
  constexpr int64_t shard_count() const noexcept { return int64_t{1} << shard_bits; }
  constexpr int64_t sequence_count() const noexcept { return int64_t{1} << sequence_bits; }

  // The sign bit is never used, so a 64-bit layout has one time bit less than it declares.
  constexpr int64_t last_tick() const noexcept {
    const int bits = std::min<int>(time_bits, 63 - low_bits());
    return std::min(INT64_MAX >> (63 - bits), (kEndOfTimeMs - epoch_ms) / tick_ms - 1);
  }
  constexpr int64_t last_id() const noexcept {
    return last_tick() << low_bits() | ((int64_t{1} << low_bits()) - 1);
  }
  // The first time that no ID can hold.
  constexpr int64_t end_ms() const noexcept { return epoch_ms + (last_tick() + 1) * tick_ms; }

  // These two take a time at or after the epoch.
  constexpr int64_t tick_at(int64_t time_ms) const noexcept {
    return tick_ms > 1 ? (time_ms - epoch_ms) / tick_ms : time_ms - epoch_ms;
  }
  constexpr int64_t tick_start(int64_t time_ms) const noexcept {
    return epoch_ms + tick_at(time_ms) * tick_ms;
  }

  // The caller has checked that the fields fit.
  constexpr int64_t compose(const Fields& fields) const noexcept {
    return tick_at(fields.time_ms) << low_bits() | fields.shard << shard_shift() |
           fields.sequence << sequence_shift();
  }

  // Whether the ID is from 0 to last_id(). Scans call this, so it does without the division.
  constexpr bool holds(int64_t id) const noexcept {
    const int64_t tick = id >> low_bits();
    return id >= 0 && tick >> std::min<int>(time_bits, 63) == 0 && tick < kEndOfTimeMs &&
           (tick + 1) * tick_ms <= kEndOfTimeMs - epoch_ms;
  }

  constexpr Fields decode(int64_t id) const noexcept {
    return {epoch_ms + (id >> low_bits()) * tick_ms, id >> shard_shift() & (shard_count() - 1),
            id >> sequence_shift() & (sequence_count() - 1)};
  }

  // The smallest ID whose time is at or after time_ms, if there is one.
  constexpr std::optional<int64_t> first_id(int64_t time_ms) const noexcept {
    if (time_ms <= epoch_ms) return 0;
    if (time_ms > end_ms() - tick_ms) return std::nullopt;
    return tick_at(time_ms + tick_ms - 1) << low_bits();
  }

  // The smallest ID that could be made at that time.
  constexpr int64_t first_id_of_tick(int64_t time_ms) const noexcept {
    return first_id(time_ms - tick_ms + 1).value_or(last_id());
  }

  // Keys up to this one are taken for a sequence's: it is 2^32 - 1, or the last ID of the first
  // minute if that is larger, but never an ID from after the first day. Users' purges depend on it.
  constexpr int64_t largest_small_key() const noexcept {
    constexpr int64_t kMinuteMs = 60'000;
    const int64_t second_minute = first_id(epoch_ms + kMinuteMs).value_or(0);
    const int64_t second_day = first_id(epoch_ms + kMinuteMs * 60 * 24).value_or(INT64_MAX);
    return std::min(std::max(second_minute, int64_t{1} << 32), second_day) - 1;
  }

  constexpr bool is_valid() const noexcept {
    return time_bits >= 1 && shard_bits <= kMaxFieldBits && sequence_bits <= kMaxFieldBits &&
           time_bits + low_bits() <= 64 && tick_ms >= 1 && tick_ms <= kMaxTickMs &&
           epoch_ms >= kEarliestEpochMs && epoch_ms <= kLatestEpochMs;
  }
};
static_assert(sizeof(Layout) == 16);

struct Preset {
  std::string_view name;
  Layout layout;
};

// Stored IDs depend on these: a preset may be added, never changed.
inline constexpr std::array<Preset, 13> kPresets{{
    {"default", {1'735'689'600'000, 1, 41, 13, 10}},
    {"longlife", {1'735'689'600'000, 2, 41, 13, 10}},
    {"javascript", {1'735'689'600'000, 1, 41, 5, 7}},
    {"instagram", {1'314'220'021'721, 1, 41, 13, 10}},
    {"twitter", {1'288'834'974'657, 1, 41, 10, 12}},
    {"discord", {1'420'070'400'000, 1, 42, 10, 12}},
    {"sonyflake", {1'409'529'600'000, 10, 39, 16, 8, true}},
    {"mastodon", {0, 1, 48, 0, 16}},
    {"pgedge", {1'672'531'200'000, 1, 41, 10, 12}},
    {"tsid", {1'577'836'800'000, 1, 42, 10, 12}},
    {"sonyflake2", {1'735'689'600'000, 10, 39, 16, 8, true}},
    {"tiktok", {0, 1000, 32, 16, 16}},
    {"linkedin", {0, 1, 41, 10, 12}},
}};
inline constexpr Layout kDefaultLayout = kPresets[0].layout;

}  // namespace snowflake

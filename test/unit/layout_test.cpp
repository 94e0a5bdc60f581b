#include "core/layout_text.h"
#include "core/scanner.h"

#include "support.h"

namespace snowflake::testing {
namespace {

// In the place of the server's date parser, which sql/epochs.sql tests. It must get all of a date.
LayoutFault read_date(std::string_view text, int64_t& time_ms) noexcept {
  time_ms = 1577836800000;
  const bool is_known = text == "2020-01-01" || text == "2020-01-01 08:00 +8";
  return is_known ? LayoutFault::none : LayoutFault::bad_epoch;
}

Layout parsed(std::string_view text) {
  const ParsedLayout result = parse_layout(text, read_date);
  BOOST_TEST_REQUIRE((result.fault == LayoutFault::none), "refused: " << text);
  return result.layout;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(layout)

BOOST_AUTO_TEST_CASE(known_answers) {
  const std::vector<std::tuple<std::string_view, int64_t, Fields>> answers{
      {"instagram", 11637205501278089, {1315607284721, 1341, 905}},
      {"twitter", 856165981072306191, {1492960851339, 363, 15}},
      {"discord", 175928847299117063, {1462015105796, 32, 7}},
      {"pgedge", 136169504773242881, {1704996539845, 0, 1}},
      {"sonyflake", (5 << 24) + (7 << 16) + 9, {1409529600050, 9, 7}},
      {"sonyflake2", (5 << 24) + (7 << 16) + 9, {1735689600050, 9, 7}},
      {"time=29 shard=21 sequence=13 tick=1s epoch=2016-09-19T16:00:00.000Z",
       180363646902239241,
       {1484799346000, 4, 9}}};
  for (const auto& [text, id, fields] : answers) {
    BOOST_TEST((parsed(text).decode(id) == fields), text);
    BOOST_TEST(parsed(text).compose(fields) == id);
  }
}

// An ID is made a little before the time that the site gives for its post.
BOOST_AUTO_TEST_CASE(published_posts) {
  const std::vector<std::tuple<std::string_view, int64_t, int64_t>> posts{
      {"tiktok", 6748451240264420610, 1571246252000},
      {"linkedin", 6856810298419044352, 1634790968774}};
  for (const auto& [preset, id, published_ms] : posts) {
    const int64_t early_ms = published_ms - parsed(preset).decode(id).time_ms;
    BOOST_TEST((early_ms >= 0 && early_ms < 10'000), preset << " is " << early_ms << " ms early");
  }
}

BOOST_AUTO_TEST_CASE(ids_round_trip_and_bounds_are_tight) {
  for_many_seeds([](Random& random) {
    const Layout layout = random.layout();
    BOOST_TEST(layout.holds(layout.last_id()));
    BOOST_TEST(!layout.holds(-1));
    if (layout.last_id() < INT64_MAX) BOOST_TEST(!layout.holds(layout.last_id() + 1));
    BOOST_TEST(!layout.first_id(layout.decode(layout.last_id()).time_ms + 1).has_value());

    for (int i = 0; i < 50; ++i) {
      const int64_t id = random.id_up_to(layout.last_id());
      const Fields fields = layout.decode(id);
      BOOST_TEST(layout.compose(fields) == id);

      const int64_t since_ms = fields.time_ms - random.between(0, 2000);
      const int64_t first = layout.first_id(since_ms).value_or(-1);
      BOOST_TEST(layout.decode(first).time_ms >= since_ms);
      if (first != 0) BOOST_TEST(layout.decode(first - 1).time_ms < since_ms);
    }
  });
}

BOOST_AUTO_TEST_CASE(canonical_text_reads_back) {
  for_many_seeds([](Random& random) {
    const Layout layout = random.layout();
    BOOST_TEST((parsed(format_layout(layout).data()) == layout));
  });
}

BOOST_AUTO_TEST_CASE(typed_forms_equal_the_clean_one) {
  const Layout clean{1577836800000, 10, 41, 10, 12};
  for (const std::string_view text : {
           "twitter tick=10ms epoch=2020-01-01",
           "TWITTER, Tick=10MS, EPOCH=2020-01-01T00:00:00.000Z",
           "\t twitter ,, tick = 10 ms ,epoch =2020-01-01 \r\n",
           "epoch=2020-01-01 08:00 +8 twitter tick=10ms",
           "twitter epoch=2020-01-01 08:00 +8 tick=10ms lowest=Sequence",
           "shard=10\nsequence=12\ntick=10ms\nepoch=1577836800000\n",
       }) {
    BOOST_TEST((parsed(text) == clean), text);
  }
  BOOST_TEST(parsed("epoch=2020-02-29T00:00:00.500Z").epoch_ms == 1582934400500);
  BOOST_TEST((parsed("tick=1000ms") == parsed("tick=1s")));
}

BOOST_AUTO_TEST_CASE(pasted_forms_equal_the_clean_one) {
  const std::string twitter = "twitter";
  const std::string newer = "epoch=2020-01-01";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"41/10/12", "shard=10 sequence=12"},
      {"epoch=2020-01-01 41/10/12 tick=2ms", "shard=10 sequence=12 tick=2ms " + newer},
      {"time: 41, shard: 10", "shard=10"},
      {"time=41;shard=10;", "shard=10"},
      {"worker=10", "shard=10"},
      {"shard=10 bits", "shard=10"},
      {"tick=1 second", "tick=1s"},
      {"tick: 10 milliseconds lowest: machine", "tick=10ms lowest=shard"},
      {"twitter epoch=1288834974657L", twitter},
      {"twitter epoch=1,288,834,974,657,lowest=sequence", twitter},
      {"twitter epoch=1'288'834'974'657", twitter},
      {"discord epoch=1_420_070_400_000n", "discord"},
      {"epoch=\"2020-01-01\"", newer},
      {"epoch=\u201C2020-01-01\u201D", newer},
      {"epoch: 2020-01-01 08:00 +8", newer},
      {"epoch:2020-01-01T00:00:00.000Z", newer},
      {"twitter\u00A0", twitter},
      {"\uFEFFtwitter\r\n", twitter},
      {"'twitter'", twitter},
      {"twepoch = 1288834974657L; // 2010\nworkerIdBits = 5L;\ndatacenterIdBits = 5L;\n"
       "sequenceBits = 12L;",
       twitter},
      {"Epoch = 1288834974657\nNodeBits = 10\nStepBits = 12", twitter},
      {"# IDs\ncustom_epoch: 1288834974657\nmachine-id-bits: 10 # of 22\nSEQ_BITS: 12\n", twitter},
      {R"({"timestampBits":41,"node_bits":10,"sequence":12,"epoch":"2010-11-04T01:42:54.657Z"})",
       twitter}};
  for (const auto& [pasted, clean] : cases) BOOST_TEST((parsed(pasted) == parsed(clean)), pasted);
}

// Writes a layout in any of the ways that 1.0 took.
BOOST_AUTO_TEST_CASE(the_forms_of_1_0_keep_their_meaning) {
  for_many_seeds([](Random& random) {
    const auto any = [&](std::vector<std::string> forms) { return random.pick(forms); };
    const auto pair = [&](const std::string& key, const std::string& value) {
      return key + any({"=", " = ", "= ", "\t="}) + value;
    };
    Layout layout = random.layout();
    layout.epoch_ms = random.between(1'000'000'000, 1'900'000'000) * 1000;
    const std::string canonical = format_layout(layout).data();
    const std::string iso = canonical.substr(canonical.find("epoch=") + 6, 24);
    std::vector<std::string> parts{
        std::string{kPresets[random.between(0, 9)].name},
        pair("time", any({"", "0"}) + std::to_string(layout.time_bits)),
        pair("shard", std::to_string(layout.shard_bits)),
        pair("sequence", std::to_string(layout.sequence_bits)),
        pair("tick", std::to_string(layout.tick_ms) + any({"ms", " ms"})),
        pair("epoch", any({iso, std::to_string(layout.epoch_ms)})),
        pair("lowest", layout.shard_lowest ? "shard" : "sequence")};

    std::string text;
    while (!parts.empty()) {
      std::swap(random.pick(parts), parts.back());
      text += parts.back() + any({" ", ",", ", ", " ,, ", "\r\n"});
      parts.pop_back();
    }
    for (char& c : text) c = random.one_in(3) ? to_upper(c) : c;
    BOOST_TEST((parsed(text) == layout), text);
  });
}

BOOST_AUTO_TEST_CASE(faults_are_told_apart) {
  using enum LayoutFault;
  const std::vector<std::pair<std::string, LayoutFault>> cases{
      {" ,\n", empty},
      {"default" + std::string(1018, ' '), too_long},
      {"default" + std::string(1017, ' '), none},
      {"twiter", unknown_preset},
      {"twitter discord", second_preset},
      {"workerId=10", unknown_key},
      {"BitsMachineID: 16", unknown_key},
      {"41/5/5/12", unclear_widths},
      {"41/22", unclear_widths},
      {"sonyflake 39/8/16", unclear_widths},
      {"41/10/12 shard=10", repeated_key},
      {"shard=5 worker=5", repeated_key},
      {"twitter datacenter=5", lone_datacenter},
      {"worker=16 datacenter=16", bad_width},
      {"epoch=1_42_0070400000", bad_epoch},
      {"epoch=20200101", packed_date},
      {"epoch=202001010000", packed_date},
      {"epoch=20200101000000", packed_date},
      {"epoch=20200101000000L", packed_date},
      {"epoch=946684800000", none},
      {"=10", unknown_key},
      {"time=41 TIME=41", repeated_key},
      {"time= shard=3", missing_value},
      {"time 41", missing_value},
      {"time=0", bad_width},
      {"shard=32", bad_width},
      {"time=4 1", bad_width},
      {"sequence=99999999999999999999", bad_width},
      {"time=42", too_many_bits},
      {"tick=10", bad_tick},
      {"tick=2s", bad_tick},
      {"tick=0ms", bad_tick},
      {"lowest=time", bad_lowest},
      {"epoch=yesterday", bad_epoch},
      {"epoch=2021-02-29T00:00:00.000Z", impossible_date},
      {"epoch=2020-01-01T00:60:00.000Z", impossible_date},
      {"epoch=1577836800", epoch_in_seconds},
      {"epoch=1577836800000000", epoch_out_of_range},
      {"epoch=0000-12-31T00:00:00.000Z", epoch_out_of_range}};
  for (const auto& [text, fault] : cases) BOOST_TEST((parse_layout(text).fault == fault), text);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing

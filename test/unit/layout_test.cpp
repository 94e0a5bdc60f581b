#include "core/layout_text.h"

#include "support.h"

namespace snowflake::testing {
namespace {

Layout parsed(std::string_view text) {
  const ParsedLayout result = parse_layout(text);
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
      {"time=29 shard=21 sequence=13 tick=1s epoch=2016-09-20T00:00:00+08:00",
       180363646902239241,
       {1484799346000, 4, 9}}};
  for (const auto& [text, id, fields] : answers) {
    BOOST_TEST((parsed(text).decode(id) == fields), text);
    BOOST_TEST(parsed(text).compose(fields) == id);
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
           "TWITTER, Tick=10MS, EPOCH=2020-01-01t00:00:00z",
           "\t twitter ,, tick = 10 ms ,epoch =2020-1-1 \r\n",
           "epoch=2020-01-01 00:00 twitter tick=10ms",
           "epoch=2020-01-01 08:00:00+08 tick=10ms twitter",
           "twitter epoch=2020-01-01 05:30:00 +05:30 tick=10ms",
           "twitter epoch=2019-12-31T19:00:00.000000-0500 tick=10ms",
           "twitter epoch=2020-01-01 00:00:00 UTC tick=10ms",
           "twitter epoch=2020-01-01Z tick=10ms lowest=Sequence",
           "shard=10\nsequence=12\ntick=10ms\nepoch=1577836800000\n",
       }) {
    BOOST_TEST((parsed(text) == clean), text);
  }
  BOOST_TEST(parsed("epoch=2020-02-29T00:00:00.5").epoch_ms == 1582934400500);
  BOOST_TEST((parsed("tick=1000ms") == parsed("tick=1s")));
}

BOOST_AUTO_TEST_CASE(faults_are_told_apart) {
  using enum LayoutFault;
  const std::vector<std::pair<std::string, LayoutFault>> cases{
      {" ,\n", empty},
      {"default" + std::string(1018, ' '), too_long},
      {"default" + std::string(1017, ' '), none},
      {"twiter", unknown_preset},
      {"twitter discord", second_preset},
      {"node=10", unknown_key},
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
      {"epoch=2020-01-01 12:00 PST", bad_epoch},
      {"epoch=2020-01-01T00:00:00.0001", bad_epoch},
      {"epoch=2021-02-29", impossible_date},
      {"epoch=2020-01-01T24:00", impossible_date},
      {"epoch=01/02/2020", ambiguous_date},
      {"epoch=1.2.2020", ambiguous_date},
      {"epoch=20-01-02", ambiguous_date},
      {"epoch=1577836800", epoch_in_seconds},
      {"epoch=1577836800000000", epoch_out_of_range},
      {"epoch=0000-12-31", epoch_out_of_range}};
  for (const auto& [text, fault] : cases) BOOST_TEST((parse_layout(text).fault == fault), text);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing

#include "core/lease.h"

#include "support.h"

namespace snowflake::testing {

BOOST_AUTO_TEST_SUITE(lease)

BOOST_AUTO_TEST_CASE(time_between_a_span_and_a_fence_is_skipped) {
  Tenure tenure{};
  tenure.renew(5000, 0);
  BOOST_TEST(!tenure.renew(12'000, 9000));
  BOOST_TEST(tenure.span_for(4999).end_ms == 5000);
  BOOST_TEST(tenure.span_for(5000).start_ms == 9000);
  BOOST_TEST(tenure.span_for(5000).end_ms == 12'000);
}

BOOST_AUTO_TEST_CASE(a_fence_inside_the_span_leaves_no_gap) {
  Tenure tenure{};
  tenure.renew(5000, 0);
  tenure.renew(8000, 5000);
  BOOST_TEST(tenure.span_for(4999).start_ms == 0);
  BOOST_TEST(tenure.span_for(4999).end_ms == 8000);
}

BOOST_AUTO_TEST_CASE(a_shorter_grant_takes_time_back) {
  Tenure tenure{};
  BOOST_TEST(!tenure.renew(5000, 0));
  BOOST_TEST(tenure.renew(4000, 0));
  BOOST_TEST(tenure.end_ms() == 4000);
}

BOOST_AUTO_TEST_CASE(a_lowered_fence_is_followed) {
  Tenure tenure{};
  tenure.renew(5000, 0);
  tenure.renew(6000, 900'000);
  BOOST_TEST(tenure.renew(9000, 7000));
  BOOST_TEST(tenure.span_for(0).start_ms == 7000);
  BOOST_TEST(tenure.span_for(0).end_ms == 9000);
}

BOOST_AUTO_TEST_CASE(only_an_unbroken_lease_keeps_the_time_before_a_fence) {
  BOOST_TEST(start_after_grant(100, 100, 500) == 100);
  BOOST_TEST(start_after_grant(1, 0, 500) == 1);
  BOOST_TEST(start_after_grant(0, 100, 500) == 500);
  BOOST_TEST(start_after_grant(100, 200, 500) == 500);
  BOOST_TEST(start_after_grant(900'000, 700, 500) == 700);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace snowflake::testing

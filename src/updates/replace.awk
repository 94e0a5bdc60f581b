# Turns today's definitions into the middle of an update from the version `from`. Functions,
# procedures and views are replaced. The statements that cannot run twice are left out, unless they
# are later than `from`: by their topic, or by a line such as "-- Since 1.2." in their paragraph.
#
# So are grants. In an extension's script, GRANT and REVOKE record all of an object's privileges as
# its initial ones, and pg_dump would then leave out those that its users gave.
/^$/ || FNR == 1 { is_later = topic_since + 0 > from + 0 }
/^-- Since / { is_later = $3 + 0 > from + 0 }
/^CREATE (FUNCTION|PROCEDURE|VIEW) / { sub(/^CREATE/, "CREATE OR REPLACE"); print; next }
/^(CREATE|ALTER OPERATOR|GRANT|REVOKE) |^SELECT pg_catalog.setval/ { is_left_out = !is_later }
!is_left_out { print }
/;$/ { is_left_out = 0 }

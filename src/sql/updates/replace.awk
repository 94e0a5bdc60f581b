# Turns today's definitions into the middle of an update: functions, procedures and views are
# replaced, and the statements that cannot run twice are left out.
#
# So are grants. In an extension's script, GRANT and REVOKE record all of an object's privileges as
# its initial ones, and pg_dump would then leave out those that its users gave.
/^CREATE (FUNCTION|PROCEDURE|VIEW) / { sub(/^CREATE/, "CREATE OR REPLACE"); print; next }
/^(CREATE|ALTER OPERATOR|GRANT|REVOKE) / { is_left_out = 1 }
!is_left_out { print }
/;$/ { is_left_out = 0 }

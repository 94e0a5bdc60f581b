# pg_upgrade keeps the layout and the horizon. With scripts/test --pg, from version 14.
use strict;
use warnings;
use Server;
use Test::More;

my $old = Server->create('old', install_path => $ENV{OLD_INSTALL}, clock => '+600');
my $new = Server->create('new');
note 'from ', $old->pg_version, ' to ', $new->pg_version;

my $id = $old->sql(
	q{SELECT FROM snowflake_set_layout('sonyflake');
	  CREATE TABLE photos (id bigint DEFAULT snowflake_nextval(), layout snowflake_layout DEFAULT 'tsid');
	  BEGIN; INSERT INTO photos DEFAULT VALUES; COMMIT;
	  BEGIN; SELECT snowflake_nextval(); ROLLBACK});
$new->upgrade_from($old);
is($new->sql(q{SELECT snowflake_current_layout() = 'sonyflake', layout = 'tsid' FROM photos}),
	't|t', 'the layout and stored layouts are kept');
$new->issues_above($id, 'and so is the horizon');

done_testing();

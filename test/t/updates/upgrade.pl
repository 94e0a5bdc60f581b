# pg_upgrade keeps the layout and the horizon. With scripts/test --pg, from version 14.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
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
$new->sql('DROP EXTENSION snowflake');
$_->stop for $old, $new;
$old->command_ok([ $old->config_data('--bindir') . '/pg_checksums', '--enable', $old->data_dir ],
	'checksums are on, as they are from version 18')
  if $old->pg_version < 18 && $new->pg_version >= 18;

$new->command_ok(
	[ $new->config_data('--bindir') . '/pg_upgrade', '-U', 'postgres', '-s', $new->host,
		'-b', $old->config_data('--bindir'), '-d', $old->data_dir, '-p', $old->port,
		'-B', $new->config_data('--bindir'), '-D', $new->data_dir, '-P', $new->port ],
	'pg_upgrade runs')
  or diag map { slurp_file($_) =~ /^.*error.*\n/img } glob $new->data_dir . '/pg_upgrade_output.d/*/log/*dump*.log';
$new->start;
is($new->sql(q{SELECT snowflake_current_layout() = 'sonyflake', layout = 'tsid' FROM photos}),
	't|t', 'the layout and stored layouts are kept');
$new->issues_above($id, 'and so is the horizon');

done_testing();

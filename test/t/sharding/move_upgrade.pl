# After pg_upgrade a seal still holds, even on a server that may use any shard.
# Suite: release
use strict;
use warnings;
use Server;
use Test::More;

my ($old, $new) = map { Server->create($_) } qw(old new);
$old->sql(q{CREATE TABLE users (id bigint); SELECT snowflake_seal('1', '{users.id}')});
$new->sql('DROP EXTENSION snowflake; DROP SCHEMA IF EXISTS snowflake_internal');
$_->stop for $old, $new;
my $programs = $old->config_data('--bindir');
$new->command_ok(
	[ qw(pg_upgrade -U postgres -s), $new->host, '-b', $programs, '-d', $old->data_dir, '-p', $old->port,
		'-B', $programs, '-D', $new->data_dir, '-P', $new->port ],
	'pg_upgrade takes a sealed database');
$new->start;
like($new->complaint('INSERT INTO users VALUES (1024)'), qr/55S03.*is moving, or has moved/s, 'and the seal is no copy');

done_testing();

# A restore over a pool that is in use, with a grant and a server's ID tried between all its steps.
use strict;
use warnings;
use Pool qw(create_server reserve keep_spans note_server_ids none_overlap is_portable);
use PostgreSQL::Test::Utils qw(slurp_file system_or_bail);
use Server;
use Test::More;

my $internal = is_portable() ? 'snowflake_portable' : 'snowflake_internal';
my $server = create_server('main', clock => '+0');
my $offset = 0;
sub outlive_spans { return $server->set_clock('+' . ($offset += 2600)) }
sub set_pool { my ($shards) = @_; return $server->sql("SELECT snowflake_set_pool('$shards', '20 min')") }

sub dumped
{
	my (@options) = @_;
	my $file = $server->basedir . '/dump';
	system_or_bail('pg_dump', @options, '-f', $file, $server->connstr('postgres'));
	return slurp_file($file) =~ s/^\\(?:un)?restrict.*//mgr;
}

my $tries = <<'END';
\set ON_ERROR_STOP off
CALL public.snowflake_reserve();
SELECT 'made', public.snowflake_nextval(104);
\set ON_ERROR_STOP on
END

set_pool('100-104');
my @tables = map { ('-t', "$internal.pool_$_") } qw(settings spans);
my $emptying = "DELETE FROM $internal.pool_settings; DELETE FROM $internal.pool_spans;\n";
for my $restore ([ 'the whole database', q{}, '--clean' ], [ 'one row at a time', $emptying, qw(-a --inserts), @tables ])
{
	my ($name, $preparation, @options) = @{$restore};
	outlive_spans();
	my $script = dumped(@options) =~ s/^(?=-- (?:Data for )?Name: |DROP |INSERT INTO )/$tries/mgr;
	reserve($server);
	my $output = $server->sql("$preparation$script$tries");
	unlike($output, qr/^made/m, "$name: the server makes no ID on a pooled shard");
	ok(scalar keep_spans($output), "$name: grants go on");
	like($server->complaint('SELECT snowflake_nextval(100)'), qr/55S03.*pool/, "$name: the pool stays closed");
	none_overlap($name);
}

outlive_spans();
my $older = dumped('-a', @tables);
set_pool('100-105');
reserve($server, { shard => 105, end => 0 });
$server->sql($emptying . $older);
reserve($server);
$server->restart;
note_server_ids($server, 105);
none_overlap('a restore that takes a shard out of the pool');

$server->sql("DELETE FROM $internal.pool_spans WHERE shard > 102");
like($server->checked('pool'), qr/^error: rows .* are lost/, 'the check tells of a restore that stopped half-way');

done_testing();

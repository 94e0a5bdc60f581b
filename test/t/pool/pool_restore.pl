# A restore over a pool that is in use, with a grant and a server's ID tried between all its steps.
use strict;
use warnings;
use Pool qw(create_server reserve keep_spans note_server_ids none_overlap is_portable);
use Server;
use Test::More;

my $internal = is_portable() ? 'snowflake_portable' : 'snowflake_internal';
my $server = create_server('main', clock => '+0');
my $offset = 0;
sub outlive_spans { return $server->set_clock('+' . ($offset += 2600)) }
sub set_pool { my ($shards) = @_; return $server->sql("SELECT snowflake_set_pool('$shards', '20 min')") }

my $tries = <<'END';
\set ON_ERROR_STOP off
CALL public.snowflake_reserve();
SELECT 'made', public.snowflake_nextval(104);
\set ON_ERROR_STOP on
END

set_pool('100-104');
my @tables = map { ('-t', "$internal.pool_$_") } qw(settings spans);
my $emptying = "DELETE FROM $internal.pool_settings; DELETE FROM $internal.pool_spans;\n";
for my $restore ([ 'the whole database', q{}, '--clean' ], [ 'without the spans', q{}, qw(--clean --no-unlogged-table-data) ],
	[ 'one row at a time', $emptying, qw(-a --inserts --on-conflict-do-nothing), @tables ])
{
	my ($name, $preparation, @options) = @{$restore};
	outlive_spans();
	my $script = $server->dump_of('postgres', @options) =~ s/^(?=-- (?:Data for )?Name: |DROP |INSERT INTO )/$tries/mgr;
	reserve($server);
	my $output = $server->sql("$preparation$script$tries");
	unlike($output, qr/^made/m, "$name: the server makes no ID on a pooled shard");
	ok(scalar keep_spans($output), "$name: grants go on");
	like($server->complaint('SELECT snowflake_nextval(100)'), qr/55S03.*pool/, "$name: the pool stays closed");
	none_overlap($name);
}

outlive_spans();
my $older = $server->dump_of('postgres', '-a', @tables);
set_pool('100-105');
reserve($server, { shard => 105, end => 0 });
$server->sql($emptying . $older);
reserve($server);
like($server->complaint('SELECT snowflake_nextval(105)'), qr/55S03.*pool/, 'older rows take no shard out of the pool');
is(reserve($server, { shard => 105, end => 0 })->{shard}, 105, 'and it is granted again');
none_overlap('a restore of older rows');

if (!is_portable())
{
	outlive_spans();
	$older = $server->dump_of('postgres', '--clean');
	set_pool('100-106');
	reserve($server, { shard => 106, end => 0 });
	$server->sql($older);
	reserve($server);
	$server->restart;
	note_server_ids($server, 106);
	none_overlap('a restore that takes a shard out of the pool');
}

# The record goes where the schema goes.
my $other = create_server('other', clock => '+0');
sub load { my ($name, $script) = @_; return $other->sql("CREATE DATABASE $name TEMPLATE template0; \\c $name\n$script") }
outlive_spans();
load(schema_only => $server->dump_of('postgres', '-s'));
like($other->complaint('CALL snowflake_reserve()', 'schema_only'), qr/55000.*no pool.*names shards 100-105/s, 'a schema-only dump brings no pool');
like($other->sql(q{SELECT status, detail FROM snowflake_check() WHERE name = 'pool'}, 'schema_only'),
	qr/^error.*not set in this database/, 'as the check says');
$other->sql(q{SELECT snowflake_set_pool('300-309')});
$other->sql($server->sql("SELECT pg_get_functiondef('$internal.@{[ is_portable() ? 'recorded_pool' : 'pool_record' ]}'::regproc)"));
like($other->complaint('CALL snowflake_reserve()'), qr/55000.*names shards 100-105/s, 'nor does a schema diff, to a database that has its own');
$other->sql(q{SELECT snowflake_set_pool('300-309')});
is(reserve($other)->{shard}, 300, 'which goes on when it is set again');

$other->sql("SELECT setval('$internal.pool_mark', 0, false), setval('$internal.pool_reach', 0, false)");
$other->restart;
reserve($other);
$other->crash;
$other->start;
is(reserve($other)->{shard}, 300, 'a seed from a database with no pool leaves the pool alone');

my $leaving = reserve($server, { shard => 105, end => 0 });
set_pool('100-104');
$other->set_clock("+$offset");
load(rowless => $server->dump_of('postgres', '--no-unlogged-table-data'));
cmp_ok(note_server_ids($other, 105, 'rowless')->{start}, '>=', $leaving->{end}, 'a dump without the spans knows the end of a shard that has left');
none_overlap('copies on another server');

done_testing();

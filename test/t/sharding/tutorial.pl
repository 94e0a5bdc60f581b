# The tutorial, under writers that use its router.
# Needs: python3-psycopg
use strict;
use warnings;
use IPC::Run;
use Manual qw(example);
use Move;
use Server;
use Test::More;

my $page = 'docs/tutorial-sharding.md';
my @servers = map {
	Server->create("db$_",
		conf => [ q{snowflake.shard_id = ''}, 'max_worker_processes = 16', example($page, $_ == 1 ? 'tutorial-first-server' : 'tutorial-new-server') ])
} 1 .. 3;
Move::skip_without_row_filters($servers[0]);
$_->sql('DROP EXTENSION snowflake; DROP SCHEMA IF EXISTS snowflake_internal') for @servers;

my $has_passed = IPC::Run::run([ '/usr/bin/python3', map({ "$ENV{SOURCE_DIR}/$_" } 'test/tutorial.py', $page), map { Move::address($_) } @servers ],
	'>&', \my $output);
ok($has_passed, 'every acknowledged write is on the server that owns its shard') or diag $output;
is(join(q{ }, map { $_->sql('SELECT snowflake_shards()') } @servers),
	'{[0,32),[100,101)} {[32,48)} {[48,64)}', 'each server has its shards');
is($_->sql(q{SELECT name, detail FROM snowflake_check() WHERE status <> 'ok'}), q{}, 'the check is content on ' . $_->name) for @servers;

$servers[0]->sql(q{INSERT INTO plans VALUES (3, 'new')});
$_->wait_for('SELECT count(*) = 3 FROM plans') for @servers;

my @steps = qw( tutorial-place tutorial-second-server tutorial-first-move tutorial-first-finish
  tutorial-third-server tutorial-more-moves tutorial-more-finishes );
my @statements = grep { /;$|pg_dump/ && !/snowflake_colocate/ } map { split /\n/, example($page, $_) } @steps;
cmp_ok(scalar @statements, '<', 15, 'it takes under 15 statements, and one for each child table');
like($output, qr/\Q$_\E/, 'the run included ' . s/\n.*//sr) for map { example($page, $_) } 'tutorial-schema', @steps;

done_testing();

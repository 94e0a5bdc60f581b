# The examples of the page on moving shards, and what it says of a copy that is slow or fails.
use strict;
use warnings;
use Manual qw(example);
use Move;
use Server;
use Test::More;

my $one = Move::server(one => '0-7');
Move::skip_without_row_filters($one);
my $two = Move::server(two => '8');
Move::fill($one);
$_->sql('CREATE TABLE countries (name text)') for $one, $two;

sub run_example
{
	my ($name) = @_;
	return $one->sql(sprintf "\\set source '%s'\n\\set target '%s'\n%s", Move::address($one), Move::address($two),
		example('docs/moving-shards.md', $name));
}

is(join(q{ }, run_example('move-check') =~ /^\w+[|](\w+)/mg), 'ok ok ok ok ok', 'the dry run finds nothing');
my $move = Move->new($one, $two, more => ", '{countries}'");
$two->sql(q{ALTER TABLE users ADD CONSTRAINT odd CHECK (name <> 'user')});
like($move->attempt('move'), qr/55000: the copy has stopped.*target's log has the cause/s, 'a failure of the subscription ends the call');
$two->sql('ALTER TABLE users DROP CONSTRAINT odd');
$move->run('cancel');

# The lock holds the copy up until the call has reported its progress.
my ($release, $running) = $move->pause_by(target => 'SHARE', 'copied 1 of 2 tables%');
$one->sql('SELECT pg_cancel_backend(pid) FROM snowflake_moves');
like($running->(), qr/57014/, 'a long copy reports its progress, and goes on');
$release->();
like($one->checked('moves'), qr/^warning: .*has stopped/, 'the check reports a move that has stopped');
run_example('move-cancel');
is(Move::leftovers($one, $two), q{}, 'it can be cancelled');
is(run_example('move-and-finish'), '4-7|source|handed over', 'the view shows the next one');
is(Move::shards_held($one, $two), '{0,1,2,3}|{[0,4)} {4,5,6,7}|{[4,9)}', 'which moves the shards');

done_testing();

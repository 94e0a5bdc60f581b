# A wrong clock on a holder or on the registry leaves no outage that cannot be ended.
use strict;
use warnings;
use Leases qw(create_registry leasing_from store_of);
use Server;
use Test::More;

my $registry = create_registry(clock => '+0');
my $holder = Server->create('holder', conf => [ leasing_from($registry) ], clock => '+0');
my $near_now = q{SELECT snowflake_timestamp(snowflake_nextval()) < now() + '2 min'};
my $today = $registry->sql(q{SELECT now() + '1 h'});

sub set_clocks
{
	my ($seconds) = @_;
	$_->set_clock("+$seconds") for store_of($registry), $holder;
	return;
}

sub put_span_a_day_ahead
{
	$registry->wait_for('SELECT count(*) = 1 FROM leases');
	set_clocks(86_400);
	$registry->wait_for("SELECT span_end > '$today' FROM leases");
	return;
}

my $id = $holder->next_id;
put_span_a_day_ahead();
set_clocks(0);
$holder->wait_for_log(qr/gives back lease time/);
$registry->wait_for("SELECT span_end < '$today' FROM leases");
$holder->issues_above($id, 'a live holder gives back a day that it did not use');

# The registry's clock alone is ahead while it hears from the holder for the last time.
store_of($registry)->set_clock('+3600');
$registry->wait_for(q{SELECT clock_offset < '-59 min' FROM leases});
$id = $holder->next_id;
$holder->crash;
store_of($registry)->set_clock('+0');
$holder->start;
cmp_ok($holder->first_id_after_refusals, '>', $id, 'a wrong clock on the registry holds up no successor');
is($holder->sql($near_now), 't', 'which starts near the right time');

# This time the holder crashes before it can give the day back.
$id = $holder->next_id;
put_span_a_day_ahead();
$holder->crash;
set_clocks(0);
$holder->start;
$registry->wait_for("SELECT span_start > '$today' FROM leases");
like(
	$holder->complaint('SELECT snowflake_nextval()'),
	qr/55S03: .*starts at .*, 86[34]\d\d\.\d+ s ahead.*in about 86[34]\d\d.*forget_future/s,
	'the error gives the true wait, and the way out');
like($holder->checked('lease'), qr/^error: .*in about 86[34]\d\d/, 'so does the check');
$registry->sql('SELECT "the registry".snowflake_revoke_lease(5, forget_future => true)');
cmp_ok($holder->first_id_after_refusals, '>', $id, 'which ends the outage, with no restart');
is($holder->sql($near_now), 't', 'near the right time');

# This time it makes an ID there.
put_span_a_day_ahead();
$holder->first_id_after_refusals;
set_clocks(0);
$holder->sql('SELECT snowflake_reset_horizon()');
$holder->restart;
$registry->wait_for("SELECT span_start > '$today' FROM leases");
$registry->sql('SELECT "the registry".snowflake_revoke_lease(5, forget_future => true)');
$holder->first_id_after_refusals;
is($holder->sql($near_now), 't', 'after IDs of the wrong day, the steps of the manual bring back the right one');

done_testing();
1;

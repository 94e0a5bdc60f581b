# Leases while holders freeze and split, and the registry stops.
use strict;
use warnings;
use Leases qw(create_registry leasing_from store_of);
use Server;
use Test::More;

my $next = 'SELECT snowflake_nextval()';
my $short = 'snowflake.lease_period = 3s';
my $registry = create_registry(conf => [$short]);
my @leasing = (leasing_from($registry), $short);

my $one = Server->create('one', conf => \@leasing);
my $session = $one->session;
my $id = $session->query_safe("BEGIN; $next");
my $two = Server->create('two', conf => \@leasing);
$one->freeze;
cmp_ok($two->first_id_after_refusals, '>', $id, 'a frozen holder is succeeded');
$two->wait_for(q{SELECT snowflake_timestamp(snowflake_nextval()) <= clock_timestamp()});
$one->thaw;
$session->query($next);
like($session->{stderr}, qr/55S03/, 'and issues nothing when it wakes');
$session->quit;
$one->wait_for('SELECT lease_losses = 1 AND leased_until IS NULL FROM snowflake_stats');
like($one->checked('lease'), qr/leases lost: 1; shard 5 is leased to two/, 'it counts the loss');
$one->stop;

# Split brain: the old primary still runs.
my $three = $two->standby('three');
is($three->checked('lease'), 'ok: a standby holds no lease until it is promoted', 'a standby holds none');
$three->promote;
like($three->complaint($next), qr/55S03: shard 5 is leased to two/, 'a promoted standby is refused');
$id = $two->next_id;
$two->crash;
cmp_ok($three->first_id_after_refusals, '>', $id, 'until the old primary is gone');

my $until_refused =
  q{DO $$ DECLARE id bigint; BEGIN LOOP id := snowflake_nextval(); PERFORM pg_sleep(0.01); END LOOP;
    EXCEPTION WHEN SQLSTATE '55S03' THEN RAISE EXCEPTION 'stopped after %', id; END $$};
for my $outage ([qw(freeze thaw)], [qw(crash start)])
{
	my ($fail, $recover) = @{$outage};
	my $asked_at = $three->sql('SELECT now()');
	$registry->wait_for("SELECT renewed_at > '$asked_at' FROM leases");
	my $renewed_at = $registry->sql('SELECT renewed_at FROM leases');
	$three->wait_for("SELECT leased_until >= timestamptz '$renewed_at' + '4 s' FROM snowflake_stats");
	store_of($registry)->$fail;
	($id) = $three->complaint($until_refused) =~ /stopped after (\d+)/;
	is($three->sql("SELECT snowflake_timestamp($id) > timestamptz '$renewed_at' + '3 s'"),
		't', "$fail: IDs flow for a lease period");
	like($three->complaint($next), qr/55S03.*registry cannot be reached/s, 'then stop with a clear error');
	store_of($registry)->$recover;
	cmp_ok($three->first_id_after_refusals, '>', $id, 'and resume by themselves');
}
is($three->sql('SELECT lease_losses FROM snowflake_stats'), 0, 'a registry restart loses no lease');

done_testing();
1;

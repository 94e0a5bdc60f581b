# The clients' vectors are what the extension makes, and each client agrees with them.
# Needs: cmake python3-psycopg
# Npm: test/clients
use strict;
use warnings;
use Driver qw(start_each each_answers);
use JSON::PP qw(decode_json);
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $text = slurp_file("$ENV{SOURCE_DIR}/clients/vectors.json");
my $server = Server->create('main');
my $made = $server->sql(slurp_file("$ENV{SOURCE_DIR}/clients/vectors.sql"));
ok("$made\n" eq $text, 'clients/vectors.json is up to date');

# The formulas are run as the protocol's page prints them.
my $page = slurp_file("$ENV{SOURCE_DIR}/docs/pool-protocol.md");
for my $vector (@{ decode_json($text) })
{
	my %value = (%{$vector}{qw(epoch_ms tick_ms)}, map { /^(time|shard|sequence)=(\d+)/ ? ("$1_bits" => $2) : () } split q{ }, $vector->{layout});
	my $query = join q{}, 'SELECT layout_end_ms::bigint FROM ', join(', ', map { "CAST($value{$_} AS bigint) $_" } keys %value),
	  map { ', LATERAL (SELECT ' . ($page =~ /^$_ += (.*)/m)[0] =~ s/min/least/gr =~ s/2 \^/2::numeric ^/r . " AS $_) of_$_" }
	  qw(low_bits tick_count layout_end_ms);
	is($server->sql($query), $vector->{end_ms}, "the page gives the end of $vector->{name}");
}

my @drivers = start_each();
for my $vector (@{ decode_json($text) })
{
	my ($name, $layout, $span) = @{$vector}{qw(name layout span)};
	# A Date ends in the year 275760.
	my @ids = grep { $_->{time_ms} <= 8.64e15 } @{ $vector->{ids} };
	for my $driver (@drivers)
	{
		is_deeply(
			[ map { $driver->ask("decode $_ $layout") =~ s/^invalid .*not an ID.*/refused/r } (map { $_->{id} } @ids), @{ $vector->{not_ids} } ],
			[ (map { "ok @{$_}{qw(time_ms shard sequence)}" } @ids), ('refused') x @{ $vector->{not_ids} } ],
			$driver->kind . " decodes $name");
	}

	# The span lies an hour ahead, so that none of it passes unused.
	my $now_ms = $span->{start_ms} - 3_600_000;
	$_->ask("script 60000 0 @{$span}{qw(shard start_ms end_ms)} $now_ms $layout") for @drivers;
	each_answers(\@drivers, 'take 1', qr/^ok $span->{first_id} /, "the first ID of a span of $name");
	$_->order('take 1000000') for @drivers;
	is($_->answer =~ s/ .*/ /r . $_->ask('last'), "UnavailableError ok $span->{last_id}", $_->kind . ': and the last') for @drivers;
	$_->ask('close') for @drivers;
}

my $default = 'time=41 shard=13 sequence=10 tick=1ms epoch=2025-01-01T00:00:00.000Z lowest=sequence';
for my $layout ('twitter', $default =~ s/41/42 /r, $default =~ s/41/42/r, $default =~ s/=1ms/=0ms/r, $default =~ s/-01-/-13-/r, "$default x")
{
	each_answers(\@drivers, "decode 1 $layout", qr/^invalid/, "'$layout' is refused");
}
is($_->finish, q{}, $_->kind . ' ends') for @drivers;

done_testing();

# Both ways of converting arrive at the schema that one would have written with IDs from the start.
# SNOWFLAKE_SEED is the first seed, and SNOWFLAKE_SCHEMAS their number.
use strict;
use warnings;
use RandomSchema;
use Server;
use Test::More;

my $first = $ENV{SNOWFLAKE_SEED} // 1;
my @seeds = $first .. $first + ($ENV{SNOWFLAKE_SCHEMAS} // 6) - 1;
my $server = Server->create('main', conf => [ 'client_min_messages = error', 'autovacuum = off' ]);
$server->sql('CREATE ROLE reader; CREATE ROLE author');
$server->sql("CREATE DATABASE $_ TEMPLATE postgres OWNER author") for qw(born_wide in_place online undone untouched);

# The schema's statements, and its rows.
sub contents
{
	my ($database, $seed) = @_;
	my $dump = $server->dump_of($database, '-s', '-n', qq{"Seed $seed"}) =~ s/^--.*\n//mgr;
	my $rows = $server->sql(
		qq{SELECT format('SELECT array_agg(t ORDER BY note) FROM %s t', oid::regclass) FROM pg_class
		   WHERE relnamespace = '"Seed $seed"'::regnamespace AND relkind = 'r' ORDER BY relname \\gexec}, $database);
	return [ (sort map { s/^\s+//r } split /;\n/, $dump), $rows ];
}

sub same
{
	my ($got, $expected, $name) = @_;
	my %count;
	$count{$_}++ for @{$got};
	$count{$_}-- for @{$expected};
	return is(join("\n", map { ($count{$_} > 0 ? '+ ' : '- ') . $_ } grep { $count{$_} } sort keys %count), q{}, $name);
}

for my $seed (@seeds)
{
	my ($narrow, @keys) = RandomSchema::generate($seed);
	my ($wide) = RandomSchema::generate($seed, is_wide => 1);
	my $keys = 'ARRAY[' . join(', ', map { RandomSchema::literal($_) } @keys) . ']';
	my $online = "SELECT statement FROM snowflake_convert_online($keys";
	my $before_swap = "$online) WHERE statement !~ '_swap[(]|^ANALYZE' \\gexec\n";
	my %script = (
		born_wide => $wide,
		in_place => "$narrow SELECT FROM snowflake_convert_all($keys);",
		online => "$narrow RESET search_path; $before_swap",
		untouched => $narrow,
		undone => "$narrow $before_swap $online, undo => true) \\gexec");
	for my $database (sort keys %script)
	{
		my $complaint = $server->complaint("SET ROLE author; $script{$database}", $database);
		is($complaint, q{}, "seed $seed runs: $database") if $complaint ne q{};
	}
	$server->sql("SET ROLE author; $online) \\gexec", 'online');

	my %contents = map { $_ => contents($_, $seed) } keys %script;
	same($contents{in_place}, $contents{born_wide}, "seed $seed: in place");
	same($contents{online}, $contents{born_wide}, "seed $seed: online");
	same($contents{undone}, $contents{untouched}, "seed $seed: undone just before the swap");
	is($server->sql("$online)", 'online'), q{}, "seed $seed: nothing is left to do");
}

done_testing();

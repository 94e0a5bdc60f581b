# Reserves spans, and keeps every one that a caller has seen.
package Pool;

use strict;
use warnings;
use Carp;
use Exporter 'import';
use IPC::Run;
use Portable;
use Server;
use Test::More;

our @EXPORT_OK = qw(run_on_portable is_portable create_server call reserve reserve_many start_reserving
  keep_spans note_server_ids forget_spans none_overlap);

my ($is_portable, @spans);

# Runs a file of test/t/pool on the portable edition.
sub run_on_portable
{
	my ($file) = @_;
	$is_portable = 1;
	return do "$ENV{SOURCE_DIR}/test/t/pool/$file" // croak $@ || $!;
}

sub is_portable { return $is_portable }

sub create_server
{
	my (@arguments) = @_;
	return ($is_portable ? 'Portable' : 'Server')->create(@arguments);
}

# The statement that renews the span, or asks for a first one.
sub call
{
	my ($held) = @_;
	return $held ? "CALL snowflake_reserve($held->{shard}, NULL, $held->{end});\n" : "CALL snowflake_reserve();\n";
}

sub keep_spans
{
	my ($output) = @_;
	my @found;
	while ($output =~ /^(\d+)[|](\d+)[|](\d+)[|](\d+)[|](time=.* lowest=\w+)$/mg)
	{
		push @found, { shard => $1, start => $2, end => $3, now => $4, layout => $5 };
	}
	push @spans, @found;
	return @found;
}

sub reserve_many
{
	my ($server, $script, $database) = @_;
	return keep_spans($server->sql($script, $database));
}

sub reserve
{
	my ($server, $held, $database) = @_;
	return (reserve_many($server, call($held), $database))[0] // croak 'no span';
}

# Runs the script on several connections. The returned function waits, and gives their spans.
sub start_reserving
{
	my ($target, $clients, $script) = @_;
	my $stem = PostgreSQL::Test::Utils::tempdir();
	PostgreSQL::Test::Utils::append_to_file("$stem/script", $script);
	my @runs = map { IPC::Run::start([ qw(psql -XAtq -d), $target, '-f', "$stem/script" ], '>&', "$stem/$_") } 1 .. $clients;
	return sub {
		$_->finish for @runs;
		return map { keep_spans(PostgreSQL::Test::Utils::slurp_file("$stem/$_")) } 1 .. $clients;
	};
}

# Makes IDs on the shard, and returns the times that they took, which count as a span.
sub note_server_ids
{
	my ($server, $shard, $database) = @_;
	my ($first, $final) = split /[|]/, $server->sql(
		"SET client_min_messages = error;
		 SELECT min(ms), max(ms) FROM snowflake_nextval_batch(2000, $shard) id,
		   LATERAL (SELECT (extract(epoch FROM snowflake_timestamp(id)) * 1000)::bigint) t(ms)", $database);
	push @spans, { shard => $shard, start => $first, end => $final + 1, is_servers => 1 };
	return $spans[-1];
}

sub forget_spans { return @spans = () }

sub none_overlap
{
	my ($name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;    ## no critic (ProhibitPackageVars)
	my @sorted = sort { $a->{shard} <=> $b->{shard} || $a->{start} <=> $b->{start} } @spans;
	my @faults = grep { $sorted[$_]{start} >= $sorted[$_]{end} } 0 .. $#sorted;
	push @faults, grep {
		my ($earlier, $later) = @sorted[ $_ - 1, $_ ];
		$earlier->{shard} == $later->{shard} && $earlier->{end} > $later->{start}
		  && !($earlier->{is_servers} && $later->{is_servers})
	} 1 .. $#sorted;
	return ok(@sorted > 1 && !@faults, "no overlap: $name")
	  || diag explain scalar @faults, @sorted[ $faults[0] - 1, $faults[0] ];
}

1;

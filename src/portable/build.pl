#!/usr/bin/env perl
# Builds src/portable/snowflake.sql from the topic files, the extension's presets and its pool.
#
# Usage: src/portable/build.pl [--check]
#   --check  write nothing, and fail if the committed file is out of date
use strict;
use warnings;
use autodie;
use FindBin;
use List::Util qw(uniq);

# In the order of their dependencies.
my @topics = qw(layouts reading text_forms word origin generator shard_sets install admin pool_support pool check last);

chdir "$FindBin::Bin/../..";

sub slurp
{
	my ($path) = @_;
	open my $file, '<', $path;
	local $/ = undef;
	my $text = <$file>;
	close $file;
	return $text;
}

sub topic
{
	my ($name) = @_;
	return slurp("src/portable/topics/$name.sql") if $name ne 'pool';
	my $shared = join "\n", map { slurp($_) } grep { !/extension\w*[.]sql/ } glob 'src/pool/*.sql';
	return $shared =~ s/snowflake_internal/snowflake_portable/gr =~ s/\@extschema\@/\@home\@/gr;
}

sub presets
{
	my @rows;
	for (slurp('src/core/layout.h') =~ /^ +\{("\w+", \{.*)\}\},$/mg)
	{
		my ($name, @numbers) = s/'//gr =~ /\w+/g;
		my $lowest = @numbers > 5 && pop @numbers eq 'true' ? 'shard' : 'sequence';
		push @rows, "('$name', " . join(', ', @numbers) . ", '$lowest')";
	}
	return join ",\n           ", @rows;
}

# As a string for format(), which puts in the schema.
sub signature
{
	my ($name, $arguments) = @_;
	my @types = map { /^\s*(?:INOUT )?\w+ ([^=]*?)\s*(?:=|DEFAULT|\z)/ } grep { !/^\s*OUT / } split /,/, $arguments;
	return "'\@home\@.$name(@{[ join ', ', @types ]})'" =~ s/\@home\@/%1\$I/gr;
}

my $definitions = join "\n", map { topic($_) } @topics;
my @signatures;
while ($definitions =~ /^CREATE (?:FUNCTION|PROCEDURE) \@home\@\.(\w+)\(([^)]*)\)/mg)
{
	push @signatures, signature($1, $2);
}
# settle_grants does the revoking, since it knows what the user has granted since.
my @by_grant;
while ($definitions =~ s/^REVOKE \w+ ON (?:FUNCTION|PROCEDURE) ([^;]*)FROM PUBLIC;\n//m)
{
	push @by_grant, map { "'$_'" } $1 =~ /(\w+)\(/g;
}

my %parts = (
	once => topic('once'),
	since_1_3 => topic('since_1_3'),
	definitions => $definitions,
	version => slurp('snowflake.control') =~ /^default_version = '(.*)'/m,
	presets => presets(),
	signatures => join(",\n        ", @signatures),
	by_grant => join(",\n        ", uniq @by_grant));
my $built = topic('frame');
1 while $built =~ s/\@(@{[ join '|', keys %parts ]})\@/$parts{$1}/;

# Knex and JDBC take each one for a parameter, even inside a string.
die "The file must have no question mark: $1\n" if $built =~ /^(.*[?].*)/m;

my $target = 'src/portable/snowflake.sql';
if ("@ARGV" eq '--check')
{
	die "$target is out of date: run src/portable/build.pl\n" if slurp($target) ne $built;
	exit;
}
die "Usage: src/portable/build.pl [--check]\n" if @ARGV;
open my $out, '>', $target;
print {$out} $built;
close $out;

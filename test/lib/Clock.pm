# A wall clock that a test sets, for the programs that it starts with that clock's environment.
package Clock;

use strict;
use warnings;

use Carp;
use Cwd qw(abs_path);
use PostgreSQL::Test::Utils qw(system_or_bail);
use Time::HiRes qw(time);
use Time::Local qw(timegm);

my $source = abs_path(__FILE__) =~ s{lib/Clock[.]pm$}{fake_clock.cpp}r;
my %seconds_in = (q{} => 1, m => 60, h => 3600, d => 86_400, y => 365 * 86_400);
my $library;

sub new
{
	my ($class) = @_;
	my $folder = PostgreSQL::Test::Utils::tempdir();
	if (!$library)
	{
		$library = "$folder/fake_clock.so";
		system_or_bail(qw(c++ -std=c++20 -O2 -shared -fPIC), $source, '-o', $library);
	}
	return bless { link => "$folder/clock" }, $class;
}

sub environment
{
	my ($self) = @_;
	return ("LD_PRELOAD=$library", "FAKE_CLOCK_LINK=$self->{link}");
}

sub target_of
{
	my ($reading) = @_;
	if (my ($amount, $unit) = $reading =~ /^([+-][\d.]+)([mhdy]?)$/)
	{
		return sprintf '~%.0f', $amount * $seconds_in{$unit} * 1e6;
	}
	my ($runs, $year, $month, $day, $hours, $minutes, $seconds) = $reading =~ /^(@?)(\d+)-(\d+)-(\d+) (\d+):(\d+):([\d.]+)$/
	  or croak "no clock reads \"$reading\"";
	my $micros = timegm(0, $minutes, $hours, $day, $month - 1, $year) * 1e6 + $seconds * 1e6;
	return $runs ? sprintf('~%.0f', $micros - time * 1e6) : sprintf('=%.0f', $micros);
}

# '-5' is five seconds slow, and '+8h' eight hours fast (also m, d and y). '2030-01-01 00:00:00.005'
# stands still, and '@2030-01-01 00:00:00' runs on from there. Times are in UTC.
sub set_to
{
	my ($self, $reading) = @_;
	symlink target_of($reading), "$self->{link}.new" or croak "cannot set the clock: $!";
	rename "$self->{link}.new", $self->{link} or croak "cannot set the clock: $!";
	$self->{reading} = $reading;
	return;
}

sub reading { my ($self) = @_; return $self->{reading} }

1;

# Passes TCP connections on loopback along, and lets a test change or cut what goes through.
package Relay;

use strict;
use warnings;
use Carp;
use IO::Select;
use IO::Socket::INET;
use POSIX ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);

# Options: to (a port), and the filters on_request and on_reply. A filter gets a chunk, the relay's
# mode and a hash that belongs to the connection. It returns what to pass on, or nothing to cut it.
sub start
{
	my ($class, %options) = @_;
	my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 50) or croak "cannot listen: $!";
	my $self = bless { %options, port => $listener->sockport, file => PostgreSQL::Test::Utils::tempdir() . '/mode' },
	  $class;
	$self->set_mode(q{});
	my $test = $$;
	my $pid = fork // croak "cannot fork: $!";
	if ($pid == 0)
	{
		local @SIG{qw(PIPE TERM INT __DIE__)} = ('IGNORE', 'DEFAULT', 'DEFAULT', sub { POSIX::_exit(1) });
		$self->serve($listener, $test);
		POSIX::_exit(0);    # the END blocks are the test's
	}
	return $self;
}

sub port { my ($self) = @_; return $self->{port} }

sub set_mode
{
	my ($self, $mode) = @_;
	append_to_file("$self->{file}.new", $mode);
	rename "$self->{file}.new", $self->{file} or croak "cannot set the mode: $!";
	return;
}

sub serve
{
	my ($self, $listener, $test) = @_;
	my $sockets = IO::Select->new($listener);
	my %ends;
	while (getppid() == $test)
	{
		for my $socket ($sockets->can_read(0.2))
		{
			if ($socket == $listener)
			{
				my $client = $listener->accept or next;
				my $server = IO::Socket::INET->new("127.0.0.1:$self->{to}") or next;
				my $notes = {};
				$ends{$client} = [ $server, $self->{on_request}, $notes ];
				$ends{$server} = [ $client, $self->{on_reply}, $notes ];
				$sockets->add($client, $server);
				next;
			}
			my ($other, $filter, $notes) = @{ $ends{$socket} // next };
			my $chunk;
			$chunk = undef if !sysread $socket, $chunk, 1 << 20;
			$chunk = $filter->($chunk, slurp_file($self->{file}), $notes) if defined $chunk && $filter;
			next if defined $chunk && print {$other} $chunk;
			delete @ends{ $socket, $other };
			$sockets->remove($socket, $other);
			$_->close for $socket, $other;
		}
	}
	return;
}

1;

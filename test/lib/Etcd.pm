# An etcd cluster on loopback.
package Etcd;

use strict;
use warnings;
use Carp;
use File::Path qw(remove_tree);
use IPC::Run;
use POSIX ();
use Relay;
use Server;
use Time::Piece;

my @clusters;
END { local $? = 0; $_->crash for @clusters }

# Options: members (1), flags, scheme and ctl_flags (for TLS), can_isolate, and has_clock.
sub create
{
	my ($class, $name, %options) = @_;
	my $self = bless { scheme => 'http', flags => [], ctl_flags => [], token => $name, %options }, $class;
	$self->{members} = [ map { $self->new_member("$name$_") } 1 .. $options{members} // 1 ];
	push @clusters, $self;
	$self->start;
	return $self;
}

sub new_member
{
	my ($self, $name) = @_;
	my %member = (name => $name, data => PostgreSQL::Test::Utils::tempdir() . '/data');
	$member{$_} = PostgreSQL::Test::Cluster::get_free_port() for qw(port peer_port);
	$member{peer_url} = "http://127.0.0.1:$member{peer_port}";
	if ($self->{can_isolate})
	{
		# The mode is the URL of the member that is cut off, or "all". A peer names itself in its requests.
		my $filter = sub {
			my ($chunk, $mode, $notes) = @_;
			($notes->{from}) = $chunk =~ /^X-PeerURLs: (\S+)/mi if !$notes->{from};
			return $mode eq 'all' || $mode eq ($notes->{from} // 'unknown') ? undef : $chunk;
		};
		$member{peers} = Relay->start(to => $member{peer_port}, on_request => $filter, on_reply => $filter);
		$member{peer_url} = 'http://127.0.0.1:' . $member{peers}->port;
	}
	$member{clients} = Relay->start(to => $member{port}, on_reply => \&shift_date) if $self->{has_clock};
	return \%member;
}

# A preloaded clock has no hold on a Go program, so its clock is set in its replies.
sub shift_date
{
	my ($chunk, $seconds) = @_;
	return $chunk =~ s/^Date: [^\r]*/'Date: ' . gmtime(time + $seconds)->strftime('%a, %d %b %Y %T GMT')/mer if $seconds;
	return $chunk;
}

sub set_clock
{
	my ($self, $seconds) = @_;
	$_->{clients}->set_mode($seconds + 0) for $self->members;
	return;
}

# Those given, or else all.
sub members
{
	my ($self, @some) = @_;
	return @some ? @some : @{ $self->{members} };
}

sub hosts
{
	my ($self, @some) = @_;
	return join q{,}, map { '127.0.0.1:' . ($_->{clients} ? $_->{clients}->port : $_->{port}) } $self->members(@some);
}

sub url
{
	my ($self, @some) = @_;
	return 'etcd://' . $self->hosts(@some) . '/snowflake';
}

sub identity
{
	my ($self, $member) = @_;
	return "--name=$member->{name}", "--data-dir=$member->{data}", "--initial-cluster-token=$self->{token}",
	  "--initial-advertise-peer-urls=$member->{peer_url}",
	  '--initial-cluster=' . join q{,}, map { "$_->{name}=$_->{peer_url}" } $self->members;
}

sub log_file
{
	my ($name) = @_;
	return $PostgreSQL::Test::Utils::test_logfile . "_$name.log";
}

# Starts a program that cannot outlive the test, and returns its process id.
sub spawn
{
	my ($name, @command) = @_;
	my $pid = fork // croak "cannot fork: $!";
	return $pid if $pid != 0;
	my $log = POSIX::open(log_file($name),
		POSIX::O_WRONLY | POSIX::O_CREAT | POSIX::O_APPEND, oct 644);
	POSIX::dup2($log, $_) for 1, 2;
	exec 'setpriv', '--pdeathsig=KILL', @command or POSIX::_exit(1);
}

sub start
{
	my ($self, @some) = @_;
	for my $member ($self->members(@some))
	{
		my $url = "$self->{scheme}://127.0.0.1:$member->{port}";
		$member->{pid} //= spawn(
			$member->{name}, 'etcd', $self->identity($member),
			"--listen-client-urls=$url", "--advertise-client-urls=$url",
			"--listen-peer-urls=http://127.0.0.1:$member->{peer_port}",
			qw(--heartbeat-interval=50 --election-timeout=500), @{ $self->{flags} });
	}
	$self->leader(@some);
	return;
}

# Returns what etcdctl printed, or nothing if it failed.
sub try_ctl
{
	my ($self, $member, @arguments) = @_;
	local $ENV{ETCDCTL_API} = 3;
	my @command = ('etcdctl', "--endpoints=$self->{scheme}://127.0.0.1:$member->{port}", @{ $self->{ctl_flags} });
	my $succeeded = IPC::Run::run([ @command, @arguments ], '<', \undef, '>', \my $output, '2>', \$self->{complaint});
	return $succeeded ? $output : undef;
}

sub ctl
{
	my ($self, @arguments) = @_;
	return $self->try_ctl($self->{members}[0], @arguments) // croak "etcdctl @arguments: $self->{complaint}";
}

sub status
{
	my ($self, $member) = @_;
	my $fields = $self->try_ctl($member, qw(--dial-timeout=300ms --command-timeout=300ms endpoint status -w fields));
	return { ($fields // q{}) =~ /^"(\w+)" : (\d+)/mg };
}

# Waits until each member that runs knows of one.
sub leader
{
	my ($self, @some) = @_;
	my $leader;
	Server::wait_until('etcd has a leader', sub { $leader = $self->known_leader(@some) });
	return $leader;
}

sub known_leader
{
	my ($self, @some) = @_;
	my $leader;
	for my $member (grep { $_->{pid} } $self->members(@some))
	{
		my $status = $self->status($member);
		$member->{id} = $status->{MemberID};
		$leader = $status->{Leader} or return;
	}
	return (grep { ($_->{id} // q{}) eq $leader } $self->members)[0];
}

sub signal
{
	my ($self, $signal, @some) = @_;
	kill $signal, map { $_->{pid} // () } $self->members(@some);
	return;
}

sub freeze { my ($self, @some) = @_; return $self->signal('STOP', @some) }
sub thaw { my ($self, @some) = @_; return $self->signal('CONT', @some) }

sub crash
{
	my ($self, @some) = @_;
	$self->signal('KILL', @some);
	waitpid $_, 0 for map { delete $_->{pid} // () } $self->members(@some);
	return;
}

# Cuts a member off from its peers, but not from its clients. With none, joins all again.
sub isolate
{
	my ($self, $member) = @_;
	$_->{peers}->set_mode(!$member ? q{} : $_ == $member ? 'all' : $member->{peer_url}) for $self->members;
	return;
}

sub save
{
	my ($self) = @_;
	my $file = PostgreSQL::Test::Utils::tempdir() . '/snapshot';
	$self->ctl(qw(snapshot save), $file);
	return $file;
}

# With another token, it becomes another cluster.
sub restore
{
	my ($self, $file, $token) = @_;
	$self->crash;
	$self->{token} = $token // $self->{token};
	for my $member ($self->members)
	{
		remove_tree($member->{data});
		$self->ctl(qw(snapshot restore), $file, $self->identity($member));
	}
	$self->start;
	return;
}

1;

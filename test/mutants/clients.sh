# shellcheck shell=bash
cpp=clients/cpp/src node=clients/node/src python=clients/python/pg_snowflake

# client KIND NAME ...: as mutant, with only that client in the test.
client() { SNOWFLAKE_CLIENTS=$1 mutant "$1-$2" "${@:3}"; }

client cpp fork client_processes "^not ok.*duplicate among cpp's children" $cpp/client.cpp \
  'holder->forks == fork_count ? *holder : own_holder()' '*holder'
client python fork-hook client_processes '^not ok.*children with one PID' $python/_client.py \
  'family.holders.clear()' pass
client python fork-pid client_processes '^not ok.*children with no fork hook' $python/_client.py \
  'from os import getpid' 'getpid = int'

client cpp span-end client_spans '^not ok.*stops at the end' $cpp/tenure.cpp \
  'span.start_ms >= span.end_ms' 'span.start_ms > span.end_ms'
client node span-end client_spans '^not ok.*stops at the end' $node/tenure.ts \
  '>= span.endMs' '> span.endMs'
client python span-end client_spans '^not ok.*stops at the end' $python/_tenure.py \
  'Span(grant.shard, start_ms, end_ms)' 'Span(grant.shard, start_ms, end_ms + 1)'

client cpp gap client_spans '^not ok.*steps over a gap' $cpp/tenure.cpp \
  'grant.shard, round_up(grant.start_ms)' 'grant.shard, grant.start_ms / 100 * 100'
client node gap client_spans '^not ok.*steps over a gap' $node/tenure.ts \
  'startMs: roundUp(grant.startMs)' 'startMs: grant.startMs - grant.startMs % 100'
client python gap client_spans '^not ok.*steps over a gap' $python/_tenure.py \
  'Span(grant.shard, start_ms, end_ms)' 'Span(grant.shard, start_ms // 100 * 100, end_ms)'

client cpp layout client_spans '^not ok.*another layout' $cpp/holder.cpp 'layout != tenure_->layout()' false
client node layout client_spans '^not ok.*another layout' $node/tenure.ts 'grant.layout.text !== layout.text' false
client python layout client_spans '^not ok.*another layout' $python/_tenure.py 'grant.layout.text != layout.text' False

client cpp suspension client_machines '^not ok.*drops its span' $cpp/holder.cpp 'tenure_->drop_spans()' 'return'
client node suspension client_machines '^not ok.*drops its span' $node/holder.ts 'this.tenure?.dropSpans();' ''
client python suspension client_machines '^not ok.*drops its span' $python/_holder.py 'self._tenure.drop_spans()' pass

client cpp fork-lock client_machines '^not ok.*inherits no lock' $cpp/forks.cpp 'bars > 0 &&' 'false &&'
client python fork-lock client_machines '^not ok.*inherits no lock' $python/_forks.py 'while _inside and' 'while False and'

client cpp cancel client_servers '^not ok.*nothing is left waiting' $cpp/libpq.cpp '      cancel(raw);' ''
client node cancel client_servers '^not ok.*nothing is left waiting' $node/driver.ts \
  'await holdProcess(cancel(client, reply));' ''
client python cancel client_servers '^not ok.*nothing is left waiting' $python/_driver.py 'self._cancel(connection)' pass

client node binary client_hosts '^not ok.*mangled row' $node/tenure.ts ' && !isMangled' ''

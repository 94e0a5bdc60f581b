# shellcheck shell=bash
cpp=clients/cpp/src node=clients/node/src python=clients/python/pg_snowflake

# client KIND NAME ...: as mutant, with only that client in the test.
client() { SNOWFLAKE_CLIENTS=$1 mutant "$1-$2" "${@:3}"; }

client cpp fork client_processes "^not ok.*duplicate among cpp's children" $cpp/client.cpp \
  'holder->forks == forks ? *holder : own_holder()' '*holder'
client python fork-hook client_processes '^not ok.*children with one PID' $python/_client.py \
  'client._holders.clear()' pass
client python fork-pid client_processes '^not ok.*children with no fork hook' $python/_client.py \
  'from os import getpid' 'getpid = int'

client cpp span-end client_spans '^not ok.*stops at the end' $cpp/tenure.cpp \
  'span.start_ms >= span.end_ms' 'span.start_ms > span.end_ms'
client node span-end client_spans '^not ok.*stops at the end' $node/tenure.ts \
  'span.startMs >= span.endMs' 'span.startMs > span.endMs'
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

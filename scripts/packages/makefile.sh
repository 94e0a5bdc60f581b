# shellcheck shell=bash disable=SC2154 # scripts/test-packages sets the variables
# What the Makefile does beside another extension of the same name, and would do on macOS.
foreign=$sandbox/foreign
control=$foreign$("$pg_config" --sharedir)/extension/snowflake.control
mkdir -p "${control%/*}"
echo "comment = 'another extension'" >"$control"
for goal in install uninstall; do
  [[ $("${in_clone[@]}" "$goal" DESTDIR="$foreign" 2>&1) == *'belongs to another extension'* &&
    $(find "$foreign" -type f -exec cat {} +) == "comment = 'another extension'" ]] ||
    die "make $goal touches another extension's files"
done
pass "make install and make uninstall refuse to touch another extension named snowflake"

links=$("${in_clone[@]}" --dry-run --always-make PORTNAME=darwin | grep -e ' -bundle ')
[[ $(grep -c -e '-o snowflake_.* -undefined dynamic_lookup' <<<"$links") == 3 && $links == *'-o snowflake.'* ]] ||
  die "on macOS these would be linked: $links"
pass "on macOS each library would be linked as a bundle"

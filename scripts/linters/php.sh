# shellcheck shell=bash disable=SC2154
# PHP_CodeSniffer, on the test of Laravel.

php_style() {
  need php-codesniffer:phpcs php-xml
  # A script that is one file has no namespace, and both defines and runs.
  phpcs -q --standard=PSR12 --exclude=PSR1.Classes.ClassDeclaration,PSR1.Files.SideEffects "$@"
}
lint '\.php$' php_style

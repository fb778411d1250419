#!/usr/bin/env bash
# Runs tools/dev/check-skips on what CTest records of a few pretend tests.
# Usage: tests/tools/check_skips_test.sh [CTEST]
set -euo pipefail
check=$(dirname "$(readlink -f "$0")")/../../tools/dev/check-skips
ctest=${1:-ctest}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset BITCOIND BCH_NODE BU_NODE

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# record [NAME OUTCOME]... runs tests that are declared as gtest_discover_tests declares them.
record() {
    while (($# > 0)); do
        printf 'add_test([[%s]] echo [[a.cpp:1: Skipped\nthe reason\n[  %s ] a test]])\n' "$1" "$2"
        echo "set_tests_properties([[$1]] PROPERTIES SKIP_REGULAR_EXPRESSION [=[\[  SKIPPED \]]=])"
        if [[ $2 == DISABLED ]]; then echo "set_tests_properties([[$1]] PROPERTIES DISABLED TRUE)"; fi
        shift 2
    done >CTestTestfile.cmake
    "$ctest" --quiet --output-junit record.xml
}

# passes [LIST]
passes() { "$check" record.xml "$@" >/dev/null || fail "line ${BASH_LINENO[0]} should have passed"; }

# fails_with MESSAGE [LIST]
fails_with() {
    local output
    if output=$("$check" record.xml "${@:2}" 2>&1); then fail "passed, but should have said: $1"; fi
    [[ $output == *"$1"* ]] || fail "should have said: $1" "but said: $output"
}

fails_with "record.xml is missing"
echo '<testsuite tests="0"></testsuite>' >record.xml
fails_with "holds no test"

record A.Runs PASSED
passes
sed -i '$d' record.xml
fails_with "is cut short"

record A.Runs PASSED A.Skips SKIPPED A.Off DISABLED 'B.Skips/max  # GetParam() = "max"' SKIPPED
fails_with "A.Skips did not run: the reason"
fails_with "A.Off did not run: it is disabled"
printf '%s\n' '# A.Off' 'A.Skip' 'B.Skips/max' >list
fails_with "does not expect 2 of the skips" list
printf '%s\n' 'A.*' 'B.Skips/max' >list
passes list
echo '[sometimes]' >list
fails_with "unknown heading" list

# The real list excuses a test only when the node that it needs is not the one in use.
record A.Runs PASSED NodeTransport.CoreReportsV2 SKIPPED
passes
BITCOIND=bitcoind fails_with "NodeTransport.CoreReportsV2 did not run"
record A.Runs PASSED Litecoin.APegOutIsSeenAndNothingOfAnExtensionBlockUpsetsThePeer SKIPPED
BITCOIND=bitcoind passes
fails_with "Litecoin.APegOut"

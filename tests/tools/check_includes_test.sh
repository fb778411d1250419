#!/usr/bin/env bash
# Plants each kind of violation in a copy of the tree, and expects tools/dev/check-includes to name it.
set -euo pipefail
root=$(cd "$(dirname "$(readlink -f "$0")")/../.." && pwd)
check=$root/tools/dev/check-includes
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$root/include" "$root/src" "$copy"
cd "$copy"

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

fails_with() {
    local output
    if output=$("$check" "$copy" 2>&1); then fail "passed, but should have said: $1"; fi
    [[ $output == *"$1"* ]] || fail "should have said: $1" "but said: $output"
}

# refused FILE HEADER RULE
refused() {
    printf '#pragma once\n#include %s\n' "$2" >"$1"
    fails_with "$1:2: includes $2, but $3"
    rm "$1"
}

# allowed FILE HEADER
allowed() {
    echo "#include $2" >"$1"
    "$check" "$copy" || fail "$1 should be allowed to include $2"
    rm "$1"
}

"$check" || fail "the real tree should pass"

refused src/base/x.hpp '"crypto/x.hpp"' "base does not link crypto"
refused src/base/x.hpp '<crypto/x.hpp>' "base does not link crypto"
refused src/mempool/x.cpp '"broadcast/x.hpp"' "mempool does not link broadcast"
refused src/keys/import/x.cpp '"wallet/x.hpp"' "keys does not link wallet"
allowed src/capi/x.cpp '"base/x.hpp"'

refused src/scan/bloom/x.hpp '"scan/compact/x.hpp"' "block sources may not include each other"
refused src/scan/x.hpp '"scan/bloom/x.hpp"' "a file directly in src/scan may not include a block source"
allowed src/scan/bloom/x.hpp '"scan/x.hpp"'
allowed src/sync/x.hpp '"scan/bloom/x.hpp"'

for header in '"relay/x.hpp"' '"petal/relay.hpp"' '<petal/iblt.hpp>'; do
    refused src/client/x.cpp "$header" "nothing outside relay may include it"
done
refused include/petal/x.hpp '"petal/relay.hpp"' "nothing outside relay may include it"
refused include/petal/x.hpp '"base/x.hpp"' "a public header may include nothing from src/"

for header in '"../base/x.hpp"' '"scan/../store/x.hpp"' '"bloom/x.hpp"' '"x.hpp"'; do
    refused src/scan/x.cpp "$header" "a header is named by its path from src/ or include/"
done

refused src/client/x.cpp '<sqlite3.h>' "only store may include that library"
refused src/client/x.cpp '<boost/asio.hpp>' "only net may include that library"
refused src/client/x.cpp '<nlohmann/json.hpp>' "only keys may include that library"
refused src/keys/x.cpp '<boost/multiprecision/cpp_int.hpp>' "only chain may include that library"
refused src/keys/x.cpp '<secp256k1_ecdh.h>' "only crypto may include that library"
refused src/crypto/x.cpp '<hwy/highway.h>' "only filter may include that library"
refused include/petal/x.hpp '<openssl/evp.h>' "only crypto may include that library"

for header in '"os/x.hpp"' '"net/x.hpp"' '<thread>'; do
    refused src/p2p/x.cpp "$header" "p2p is a protocol module"
done

mkdir src/extra
fails_with "src/extra is a module, but no petal_library names it"

# The graph comes from the CMake file, where a call may span lines and hold comments.
printf 'petal_library(extra_target extra # not petal::store (yet)\n    USES petal::wire)\n' >>src/CMakeLists.txt
allowed src/extra/x.cpp '"crypto/x.hpp"'
refused src/extra/x.cpp '"store/x.hpp"' "extra does not link store"

mkdir src/early src/late
echo 'petal_library(early early USES petal::late)' >>src/CMakeLists.txt
echo 'petal_library(late late)' >>src/CMakeLists.txt
fails_with "early links late, so it must be defined after it"

mkdir src/egg src/hen
echo 'petal_library(egg egg USES petal::hen)' >>src/CMakeLists.txt
echo 'petal_library(hen hen PRIVATE petal::egg)' >>src/CMakeLists.txt
fails_with "src/CMakeLists.txt:$(grep -c '' src/CMakeLists.txt): hen is part of a cycle"

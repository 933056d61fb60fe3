#!/usr/bin/env bash
# tests/run.sh [BUILD_FOLDER [CMAKE_OPTION...]]: installs what is missing, builds and runs the tests.
set -euo pipefail
# shellcheck source=fixtures/setup.sh
source "$(dirname "$0")/../fixtures/setup.sh"

folder=${1:-$source_dir/build}
install_build_packages
install_missing "libcmocka-dev python3 zstd elfutils sqlite3 gdb llvm" \
	"pkgconfig(cmocka) python3 zstd elfutils /usr/bin/sqlite3 gdb llvm"
build "$folder" -DSHMEM_TESTS=ON "${@:2}"
cd "$folder"
ctest --output-on-failure --parallel "$(nproc)"

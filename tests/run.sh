#!/usr/bin/env bash
# tests/run.sh [BUILD_FOLDER [CMAKE_OPTION...]]: installs what is missing, builds and runs the tests.
set -euo pipefail
# shellcheck source=fixtures/setup.sh
source "$(dirname "$0")/../fixtures/setup.sh"

folder=${1:-$source_dir/build}
install_build_packages
install_missing "libcmocka-dev zstd elfutils sqlite3 gdb llvm" \
	"pkgconfig(cmocka) zstd elfutils /usr/bin/sqlite3 gdb llvm"
use_python
use_open_mpi || echo "Open MPI could not be installed, so the tests that need it are skipped." >&2
build "$folder" -DSHMEM_TESTS=ON -DPython3_EXECUTABLE="$python" "${@:2}"
cd "$folder"
ctest --output-on-failure --parallel "$(nproc)"

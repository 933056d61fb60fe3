#!/usr/bin/env bash
# tests/run.sh [BUILD_FOLDER [CMAKE_OPTION...]]: installs what is missing, builds and runs the tests.
set -euo pipefail
# shellcheck source=fixtures/setup.sh
source "$(dirname "$0")/../fixtures/setup.sh"

# The first Python that is new enough. On RHEL 8 and SLES 15, python3 is 3.6.
find_python() {
	local name
	for name in python3 python3.{14..8}; do
		"$name" -c 'import sys; sys.exit(sys.version_info < (3, 8))' 2>/dev/null &&
			command -v "$name" && return
	done
	return 1
}

folder=${1:-$source_dir/build}
install_build_packages
install_missing "libcmocka-dev python3 zstd elfutils sqlite3 gdb llvm" \
	"pkgconfig(cmocka) python3 zstd elfutils /usr/bin/sqlite3 gdb llvm"
find_python >/dev/null || install_missing python3 /usr/bin/python3.11
python=$(find_python) || {
	echo "The tests need Python 3.8 or later." >&2
	exit 1
}
build "$folder" -DSHMEM_TESTS=ON -DPython3_EXECUTABLE="$python" "${@:2}"
cd "$folder"
ctest --output-on-failure --parallel "$(nproc)"

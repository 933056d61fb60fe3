#!/usr/bin/env bash
# tests/hardware/run.sh [HIPCC_OPTION...]: checks both tools on a real AMD GPU. See docs/hardware.md.
set -euo pipefail
# shellcheck source=fixtures/setup.sh
source "$(dirname "$0")/../../fixtures/setup.sh"

PATH=$PATH:${ROCM_PATH:-/opt/rocm}/bin
if ! command -v hipcc >/dev/null; then
	echo "This needs ROCm's hipcc, on PATH or under ROCM_PATH." >&2
	exit 2
fi
use_build
use_python
exec "$python" -B "$source_dir/tests/hardware/check.py" "$folder" "$@"

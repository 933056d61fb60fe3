#!/usr/bin/env bash
# tests/hardware/run.sh [cuda] [COMPILER_OPTION...]: checks both tools on a real GPU. See docs/hardware.md.
set -euo pipefail
# shellcheck source=fixtures/setup.sh
source "$(dirname "$0")/../../fixtures/setup.sh"

PATH=$PATH:${ROCM_PATH:-/opt/rocm}/bin:${CUDA_HOME:-/usr/local/cuda}/bin
compiler=hipcc script=check.py
if [[ ${1:-} == cuda ]]; then
	compiler=nvcc script=cuda_check.py
	shift
fi
if ! command -v $compiler >/dev/null; then
	echo "This needs $compiler, on PATH or under ROCM_PATH or CUDA_HOME. For NVIDIA, run: $0 cuda" >&2
	exit 2
fi
use_build
use_python
exec "$python" -B "$source_dir/tests/hardware/$script" "$folder" "$@"

#!/bin/sh
# Rebuilds the code objects here from calls.hip. Needs clang and lld 23, but no ROCm.
set -eu
cd "$(dirname "$0")"

compile() {
	name=$1 gpu=$2
	shift 2
	clang-23 -x hip --offload-arch="$gpu" -g -Wall -Werror "$@" \
		--offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib \
		-fuse-cuid=none -ffile-compilation-dir=/src -fno-ident calls.hip -o "$gpu-$name.co"
}

for gpu in gfx90a gfx942 gfx1030 gfx1100 gfx1200; do
	compile O0 "$gpu" -O0
	compile O2 "$gpu" -O2
done
compile O2 gfx1250 -O2
compile wave64 gfx1100 -O2 -mwavefrontsize64
# As AMD's compiler does with -g: CFI in .debug_frame, with a rule for exec.
compile saved gfx942 -O2 -fno-asynchronous-unwind-tables -mllvm -amdgpu-spill-cfi-saved-regs
compile dwarf4 gfx90a -O2 -gdwarf-4 -gz -Xoffload-linker --compress-debug-sections=zlib
compile lines gfx950 -O2 -gline-tables-only
compile split gfx950 -O2 -Xclang -split-dwarf-file -Xclang calls.dwo

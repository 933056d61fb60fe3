#!/bin/sh
# Rebuilds the stored objects from functions.h. Needs clang and lld with the AMDGPU target;
# the stored ones came from LLVM 23.
set -eu
cd "$(dirname "$0")"
for target in gfx90a gfx942 gfx950; do
	for level in O0 O2; do
		"${CLANG:-clang}" -x c -target amdgcn-amd-amdhsa -mcpu=$target -nogpulib -ffreestanding \
			-$level -fno-ident -fvisibility=hidden -Wl,-s \
			-Wno-pragma-once-outside-header functions.h -o $target-$level.co
		chmod 644 $target-$level.co
	done
done

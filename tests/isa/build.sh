#!/bin/sh
# Rebuilds functions.tar.xz from functions.h. Needs clang and lld with the AMDGPU target; the stored
# objects came from LLVM 23.
set -eu
cd "$(dirname "$0")"
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

# The options make atomics use DPP, and let a function fill gfx1250's further banks of registers.
for target in gfx908-wave64 gfx90a-wave64 gfx942-wave64 gfx950-wave64 gfx1010-wave32 \
	gfx1030-wave32 gfx1030-wave64 gfx1100-wave32 gfx1100-wave64 gfx1151-wave32 \
	gfx1201-wave32 gfx1201-wave64 gfx1250-wave32; do
	size=-mwavefrontsize64
	[ "${target#*-}" = wave64 ] || size=-mno-wavefrontsize64
	for level in O0 O2; do
		"${CLANG:-clang}" -x c -target amdgcn-amd-amdhsa -mcpu="${target%-*}" "$size" -nogpulib \
			-ffreestanding -$level -fno-ident -fvisibility=hidden -Wl,-s \
			-mllvm -amdgpu-atomic-optimizer-strategy=DPP -mllvm -pragma-unroll-threshold=1000000 \
			-Xclang -default-function-attr -Xclang amdgpu-flat-work-group-size=1,64 \
			-Wno-pragma-once-outside-header functions.h -o "$out/$target-$level.co"
	done
done
(cd "$out" && tar --owner=0 --group=0 --numeric-owner --mtime=@0 --mode=644 -c -- *.co) |
	xz --lzma2=preset=9e,dict=8MiB,lc=2,lp=2,pb=2 >functions.tar.xz

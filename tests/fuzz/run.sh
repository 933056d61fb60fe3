#!/bin/sh
# Builds the fuzzers with clang, ASan and UBSan, and runs them side by side at idle priority,
# each for SECONDS of processor time.
# Usage: tests/fuzz/run.sh FOLDER SECONDS [NAME...]
# FOLDER keeps the build, the corpora, the logs and the findings, so the next run goes on from them.
# Each run adds its figures to FOLDER/runs.tsv. The exit status is 1 if anything was found.
set -eu

if [ $# -lt 2 ]; then
	echo "usage: $0 FOLDER SECONDS [NAME...]" >&2
	exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
folder=$1
seconds=$2
shift 2
if [ $# -eq 0 ]; then
	for inputs in "$here"/inputs/*; do
		set -- "$@" "${inputs##*/}"
	done
fi

# Real files reach the waves and the checks. Compressed, any change to them would fail a checksum.
add_stored_samples() {
	samples=$here/../../fixtures/dumps
	zstd -dqf --output-dir-flat "$1" "$samples"/format-*/*.zst
	xz -dc "$samples/database-1.db.xz" >"$1/database-1"
}

# libFuzzer counts wall time, so on a busy machine it is started again for what is left.
fuzz() {
	log=$folder/logs/$1.log
	start=$(date +%s)
	cpu=0
	result=clean
	mkdir -p "$folder/corpus/$1"
	cp -L "$here/inputs/$1"/* "$folder/corpus/$1"
	[ "$1" != load ] || add_stored_samples "$folder/corpus/$1"
	: >"$log"
	while [ $result = clean ] && [ "$cpu" -lt "$seconds" ]; do
		chrt -i 0 "$folder/build/tests/fuzz_$1" -max_total_time=$((seconds - cpu)) \
			-print_final_stats=1 -artifact_prefix="$folder/findings/$1-" \
			"$folder/corpus/$1" >>"$log" 2>&1 || result=found
		times >"$log.times"
		cpu=$(awk -F '[ms ]+' 'END { printf "%.0f", 60 * ($1 + $3) + $2 + $4 }' "$log.times")
	done
	runs=$(awk '/^stat::number_of_executed_units/ { runs += $2 } END { print runs }' "$log")
	printf '%s\t%s\t%s\t%s\t%s\n' "$1" $(($(date +%s) - start)) "$cpu" "$runs" $result |
		tee -a "$folder/runs.tsv"
	[ $result = clean ]
}

mkdir -p "$folder/logs" "$folder/findings"
CC=clang CXX=clang++ cmake -S "$here/../.." -B "$folder/build" -G Ninja -DSHMEM_TESTS=ON \
	-DSHMEM_FUZZ=ON -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_C_FLAGS="-O1 -gline-tables-only" >/dev/null
printf 'fuzz_%s\n' "$@" | xargs ninja -C "$folder/build" >&2

printf 'fuzzer\twall s\tCPU s\truns\tresult\n'
started=
for name; do
	fuzz "$name" &
	started="$started $!"
done
status=0
for pid in $started; do
	wait "$pid" || status=1
done
exit $status

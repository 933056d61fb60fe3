/* The inputs of a command, loaded: their tables, and the raw state behind them. */
#pragma once

#include "analyze/db/database.h"
#include "analyze/db/load/options.h"
#include "analyze/input/inputs.h"

struct snapshot; /* see analyze/input/snapshot.h */

struct job {
	struct db *db;
	const struct file_search *search;
	/* Some input was refused or damaged. It has been warned of; finish, then exit 1. */
	bool incomplete;
	struct job_sources *sources;
};

/* Loads INPUTS, which it takes, and runs the hints and checks. Gives WARN each bad input, and fails
 * if nothing is left. An error that one input may have caused has the code EBADMSG. OPTIONS must
 * outlast the job. */
MUST_CHECK struct error *job_open(struct inputs *inputs, const struct job_options *options,
				  void (*warn)(struct error *), struct job **job);
void job_close(struct job *job);
DEFINE_CLEANUP(struct job, job_close)

/* Where a snapshot came from; NULL for a saved database. */
const struct input *job_input(const struct job *job, int64_t snapshot_id);
/* Whether any input is the file at PATH, or lies in it. */
bool job_reads_file(const struct job *job, const char *path);

/* The raw state of a snapshot, which lasts as long as the job. It is opened on first use. For one
 * that came from a saved database, the error says that this needs the dumps. */
MUST_CHECK struct error *job_snapshot(struct job *job, int64_t snapshot_id,
				      struct snapshot **snapshot);

/* A wave's raw state. The error's code is ENODATA if the dump lacks its registers. */
struct wave;
MUST_CHECK struct error *job_wave(struct job *job, int64_t wave_id, struct snapshot **snapshot,
				  struct wave *wave);
/* The address space of a snapshot from job_snapshot(). It lasts until the next call of this or of
 * job_wave(), which a query over raw state may make too. */
struct memory *job_memory(struct job *job, const struct snapshot *snapshot);

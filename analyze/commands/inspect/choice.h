/* Which snapshots and waves the user asked for. */
#pragma once

#include "analyze/commands/inspect/commands.h"

enum { CHOICE_RANGE_LIMIT = 256 };

/* All zeros chooses everything. */
struct choice {
	VEC(struct demand {
		const char *column;
		char *alternatives; /* SQL */
	}) demands;
};

/* Adds the numbers in LIST, such as "0-3,7", to the values that COLUMN may have.
 * False if LIST is not such a list. */
bool choice_allow_numbers(struct choice *choice, const char *column, const char *list);
/* WORD goes into SQL as it is, so it must be one of the program's own. */
void choice_allow_word(struct choice *choice, const char *column, const char *word);
/* For a WHERE clause; the caller frees it. */
char *choice_condition(const struct choice *choice);
void choice_deinit(struct choice *choice);

/* The same as choice_allow_numbers(), for an option's value. */
MUST_CHECK struct error *choice_take_list(struct choice *choice, const char *column,
					  const char *list);
/* --pe and --snapshot, whose settings are a choice. */
extern const struct option_spec choice_options[];

struct chosen_snapshot {
	int64_t id;
	int64_t pe;  /* -1 if unknown */
	char *label; /* such as "PE 2"; safe to print */
	struct snapshot *raw;
};

struct chosen_snapshots {
	struct chosen_snapshot *items;
	size_t count, capacity;
};

/* In the order of their PEs. Fails if there is none, or if one has no raw state. Unless
 * WAVE_ID is 0, only the snapshot that has that wave is chosen. */
MUST_CHECK struct error *choose_snapshots(struct job *job, struct choice *choice, int64_t wave_id,
					  struct chosen_snapshots *chosen);
/* Fails unless exactly one snapshot is chosen. The message says that WHAT needs one. */
MUST_CHECK struct error *require_one_snapshot(const struct chosen_snapshots *chosen,
					      const char *what);
void chosen_snapshots_deinit(struct chosen_snapshots *chosen);

/* Names the PE, and the snapshot too if the PE has several. The caller frees it. */
char *label_snapshot(struct job *job, int64_t snapshot_id);
/* Takes ERROR, which may be NULL. It is printed under LABEL, and the command will exit 1. */
void go_on_after(struct job *job, const char *label, struct error *error);

/* Sorts a snapshot's waves into classes, groups and workgroup shapes. Numbers count from 0 within
 * the snapshot, in the order of first use, so they do not depend on how threads shared the work. */
#pragma once

#include "analyze/waves/waves.h"

enum { NO_SET = -1 };

struct tally {
	size_t count, first, last;
};

struct wave_class {
	const struct behaviour *behaviour;
	struct tally waves;
	size_t group;
	int64_t wait_set, argument_set;
};

struct wave_group {
	const struct behaviour *first_behaviour;
	struct tally waves, workgroups;
	size_t by_state[WAVE_STOPPED + 1], active_lanes;
	VEC(struct argument_value) shared;
	int64_t shared_set;
};

struct shape_member {
	uint64_t class, wave_count, wave_mask;
};

struct shape {
	struct tally workgroups;
	size_t first_member, member_count, group_count;
};

struct workgroup_summary {
	const struct wave_summary *identity; /* one of its waves that has any; or NULL */
	const struct gpu_dispatch *dispatch;
	size_t shape;
};

struct argument_set {
	size_t first, count; /* in the grouping's values */
};

struct wave_grouping {
	const struct wave_summary *waves;
	uint32_t *class_of_wave;
	VEC(struct wave_class) classes;
	VEC(struct wave_group) groups;
	VEC(struct workgroup_summary) workgroups;
	VEC(struct shape) shapes;
	VEC(struct shape_member) members;
	VEC(size_t) wait_sets; /* the first class that has each */
	VEC(struct argument_set) argument_sets;
	VEC(struct argument_value) values;
};

/* GROUPING starts as all zeros, and borrows WAVES. */
void classify_waves(const struct gpu_state *gpu, const struct wave_summary *waves,
		    struct wave_grouping *grouping);
void grouping_deinit(struct wave_grouping *grouping);

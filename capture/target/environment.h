/* The environment that a process started with, and what its launcher says there. */
#pragma once

#include "capture/target/identity.h"
#include "schema/dump/facts.h"

struct environment {
	char *text; /* each variable ends with a NUL; NULL if it cannot be read */
	size_t size;
};

struct environment environment_read(pid_t pid);
void environment_deinit(struct environment *environment);

/* Sets the launcher, job, rank and rank count, from the innermost launcher. */
void environment_find_rank(const struct environment *environment, struct identity *identity);
/* Whether ID names the job, or the scheduler's job or step that it runs in. */
bool environment_is_in_job(const struct environment *environment, const char *id);
/* Adds only the variables that are known to hold no secret. */
void environment_add_facts(const struct environment *environment, struct facts *facts);

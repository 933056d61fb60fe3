/* The prompt of shmemanalyze sql. Line editing and history need libedit. */
#include <locale.h>
#include <signal.h>
#include <string.h>

#include "analyze/commands/sql/session.h"

#ifdef HAVE_LIBEDIT
#include <editline/readline.h>

enum { HISTORY_LINES = 1000 };

static char *history_path(void)
{
	const char *home = getenv("HOME");

	return home ? xasprintf("%s/.shmemanalyze_history", home) : NULL;
}

static void begin_editing(void)
{
	AUTO_FREE char *path = history_path();

	setlocale(LC_CTYPE, "");
	using_history();
	stifle_history(HISTORY_LINES);
	if (path)
		read_history(path);
}

static char *read_line(const char *prompt)
{
	AUTO_FREE char *path = history_path();
	char *line = readline(prompt);

	if (line && *line) {
		add_history(line);
		if (path)
			write_history(path);
	}
	return line;
}
#else
static void begin_editing(void)
{
}

static char *read_line(const char *prompt)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	fputs(prompt, stdout);
	fflush(stdout);
	clearerr(stdin);
	if (getline(&line, &capacity, stdin) < 0)
		return NULL;
	line[strcspn(line, "\r\n")] = '\0';
	return TAKE(line);
}
#endif

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number)
{
	(void)signal_number;
	interrupted = 1;
}

static int was_interrupted(void *context)
{
	(void)context;
	return interrupted;
}

/* Ctrl-C abandons the statement that is being typed or run. */
void session_prompt(struct session *session)
{
	enum { STEPS_BETWEEN_CHECKS = 1000 };
	struct sigaction action = { .sa_handler = note_interrupt };

	sigaction(SIGINT, &action, NULL);
	sqlite3_progress_handler(session->db->handle, STEPS_BETWEEN_CHECKS, was_interrupted, NULL);
	begin_editing();
	puts("End a statement with a semicolon. Try .tables, .schema waves, or .help.");
	while (!session->has_quit) {
		interrupted = 0;
		clearerr(stdout);

		AUTO_FREE char *line = read_line(session->pending.count ? " ...> " : "shmem> ");

		if (!line) {
			putchar('\n');
			session->pending.count = 0;
			session->has_quit = !interrupted;
			continue;
		}
		interrupted = 0;

		struct error *error = session_feed(session, line);

		fflush(stdout);
		if (error)
			error_print(error);
	}
}

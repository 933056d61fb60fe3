#include "analyze/commands/inspect/disassembler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schema/base/bits.h"

enum { WORD = 4, NEWEST_LLVM = 30, OLDEST_LLVM = 13, PATIENCE_SECONDS = 60, CRASH_LIMIT = 16 };

struct helper {
	char *target;
	bool wave64;
	size_t library; /* the first that has not failed yet */
	unsigned crashes;
	pid_t pid; /* 0 if it is not running */
	int socket;
};

struct disassembler {
	VEC(char *) libraries;
	size_t first_llvm;
	VEC(struct helper) helpers;
};

static void add_usual_libraries(struct disassembler *self)
{
	const char *rocm = secure_getenv("ROCM_PATH");

	for (int version = 4; version >= 2; version--) {
		vec_push(&self->libraries, xasprintf("libamd_comgr.so.%d", version));
		vec_push(&self->libraries, xasprintf("%s/lib/libamd_comgr.so.%d",
						     rocm && *rocm ? rocm : "/opt/rocm", version));
	}
	self->first_llvm = self->libraries.count;
	for (int version = NEWEST_LLVM; version >= OLDEST_LLVM; version--) {
		vec_push(&self->libraries, xasprintf("libLLVM.so.%d.1", version));
		vec_push(&self->libraries, xasprintf("libLLVM.so.%d", version));
		vec_push(&self->libraries, xasprintf("libLLVM-%d.so.1", version));
		vec_push(&self->libraries, xasprintf("libLLVM-%d.so", version));
	}
}

struct disassembler *disassembler_create(const char *library)
{
	struct disassembler *self = xcalloc(1, sizeof(*self));

	if (!library)
		add_usual_libraries(self);
	else if (strcasecmp(library, "none") != 0)
		vec_push(&self->libraries, xstrdup(library));
	return self;
}

/* comgr cannot be told the wave size, so for wave64 on RDNA it is tried last. */
static const char *library_name(const struct disassembler *self, const struct helper *helper)
{
	size_t first = helper->wave64 ? self->first_llvm : 0;

	return self->libraries.items[(first + helper->library) % self->libraries.count];
}

/* LIBRARY may be NULL. Decoding starts afresh at the mark, even inside an instruction. */
static struct listed_instruction decode_at(struct decoder_library *library,
					   const struct code_window *window, uint32_t offset)
{
	struct listed_instruction line = { .offset = offset };
	size_t room = (offset < window->mark ? window->mark : window->size) - offset;
	size_t size = library ? library->decode(library, window->bytes + offset,
						MIN(room, INSTRUCTION_SIZE_LIMIT), line.text) :
				0;

	line.size = (uint32_t)(size ? size : MIN(room, WORD));
	if (!size)
		line.text[0] = '\0';
	return line;
}

static struct instruction_list list_window(struct decoder_library *library,
					   const struct code_window *window)
{
	struct instruction_list list = { 0 };
	VEC(uint32_t) before = { 0 };

	for (uint32_t offset = 0; offset < window->mark;
	     offset += decode_at(library, window, offset).size)
		vec_push(&before, offset);

	size_t leading = MIN(before.count, window->context);
	uint32_t offset = leading ? before.items[before.count - leading] : window->mark;

	while (offset < window->size && list.lines.count <= leading + window->context)
		offset += vec_push(&list.lines, decode_at(library, window, offset))->size;
	free(before.items);
	return list;
}

/* If the other process has died, this fails without raising SIGPIPE. */
static bool send_all(int socket, const void *data, size_t size)
{
	return !size || send(socket, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool receive_all(int socket, void *data, size_t size)
{
	return !size || recv(socket, data, size, MSG_WAITALL) == (ssize_t)size;
}

static void answer_requests(int socket, struct decoder_library *library)
{
	for (struct code_window window; receive_all(socket, &window, sizeof(window));) {
		AUTO_FREE uint8_t *bytes = xmalloc(window.size);

		if (!receive_all(socket, bytes, window.size))
			return;
		window.bytes = bytes;

		struct instruction_list list = list_window(library, &window);

		send_all(socket, &list.lines.count, sizeof(list.lines.count));
		send_all(socket, list.lines.items, list.lines.count * sizeof(*list.lines.items));
		free(list.lines.items);
	}
}

/* The helper process. It reports which library it loaded and, if that supports the GPU, that it is
 * ready to decode. */
__attribute__((noreturn)) static void be_helper(const struct disassembler *self,
						struct helper *helper, int socket)
{
	int nowhere = open("/dev/null", O_WRONLY);
	void *handle = NULL;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	dup2(nowhere, STDOUT_FILENO);
	dup2(nowhere, STDERR_FILENO);
	while (helper->library < self->libraries.count &&
	       !(handle = dlopen(library_name(self, helper), RTLD_LAZY)))
		helper->library++;
	send_all(socket, &helper->library, sizeof(helper->library));

	struct decoder_library *library =
		handle ? decoder_library_start(handle, helper->target, helper->wave64) : NULL;

	if (library && send_all(socket, "", 1))
		answer_requests(socket, library);
	_exit(EXIT_SUCCESS);
}

static void stop_helper(struct helper *helper)
{
	if (!helper->pid)
		return;
	kill(helper->pid, SIGKILL);
	waitpid(helper->pid, NULL, 0);
	close(helper->socket);
	helper->pid = 0;
}

static bool try_next_library(const struct disassembler *self, struct helper *helper)
{
	struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	int ends[2];
	char ready;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return false;

	pid_t pid = fork();

	if (!pid)
		be_helper(self, helper, ends[1]);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return false;
	}
	helper->pid = pid;
	helper->socket = ends[0];
	setsockopt(helper->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	return receive_all(helper->socket, &helper->library, sizeof(helper->library)) &&
	       receive_all(helper->socket, &ready, 1);
}

static bool start_helper(const struct disassembler *self, struct helper *helper)
{
	while (!helper->pid && helper->crashes < CRASH_LIMIT &&
	       helper->library < self->libraries.count && !try_next_library(self, helper)) {
		stop_helper(helper);
		helper->library++;
	}
	return helper->pid;
}

static bool is_sound(const struct listed_instruction *line, const struct code_window *window)
{
	return line->size <= INSTRUCTION_SIZE_LIMIT && line->offset <= window->size &&
	       line->size <= window->size - line->offset &&
	       memchr(line->text, '\0', sizeof(line->text));
}

static bool ask_helper(const struct helper *helper, const struct code_window *window,
		       struct instruction_list *list)
{
	size_t count;

	if (!send_all(helper->socket, window, sizeof(*window)) ||
	    !send_all(helper->socket, window->bytes, window->size) ||
	    !receive_all(helper->socket, &count, sizeof(count)) ||
	    count > 2 * window->context + 1 ||
	    !receive_all(helper->socket, vec_extend(&list->lines, count),
			 count * sizeof(*list->lines.items)))
		return false;
	vec_each(line, &list->lines)
		if (!is_sound(line, window))
			return false;
	return true;
}

static struct helper *helper_for(struct disassembler *self, const char *target, bool wave64)
{
	vec_each(helper, &self->helpers)
		if (helper->wave64 == wave64 && strcmp(helper->target, target) == 0)
			return helper;
	return vec_push(&self->helpers, { .target = xstrdup(target), .wave64 = wave64 });
}

struct instruction_list disassemble(struct disassembler *self, const char *target, bool wave64,
				    const struct code_window *window)
{
	struct helper *helper = helper_for(self, target, wave64);
	struct instruction_list list = { 0 };

	if (!start_helper(self, helper))
		return list_window(NULL, window);
	if (ask_helper(helper, window, &list)) {
		list.library = library_name(self, helper);
		return list;
	}
	free(list.lines.items);
	stop_helper(helper);
	helper->crashes++;
	return list_window(NULL, window);
}

void disassembler_destroy(struct disassembler *self)
{
	if (!self)
		return;
	vec_each(helper, &self->helpers) {
		stop_helper(helper);
		free(helper->target);
	}
	vec_free_all(&self->libraries);
	free(self->helpers.items);
	free(self);
}

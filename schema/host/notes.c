#include "schema/host/notes.h"

#include <elf.h>

#include "schema/base/bits.h"
#include "schema/base/cursor.h"
#include "schema/base/map.h"

#define OWNER "CORE"

/* Followed by the general registers and one more word. */
struct status_note {
	int32_t signal, code, error;
	int16_t current_signal;
	uint64_t pending, held;
	int32_t tid, parent_pid, group, session;
	uint64_t times[8];
};

struct process_note {
	char state, state_letter, is_zombie, nice;
	uint64_t flags;
	uint32_t uid, gid;
	int32_t pid, parent_pid, group, session;
	char program[THREAD_NAME_SIZE], arguments[80];
};

struct file_entry {
	uint64_t start, end, offset; /* the offset counts pages */
};

_Static_assert(sizeof(struct status_note) == 112, "as in struct elf_prstatus");
_Static_assert(sizeof(struct process_note) == 136, "as struct elf_prpsinfo");
_Static_assert(sizeof(siginfo_t) == 128, "as NT_SIGINFO");

void host_state_deinit(struct host_state *state)
{
	free(state->threads.list.items);
	free(state->auxv.items);
	host_maps_deinit(&state->files);
}

uint64_t host_state_auxv(const struct host_state *state, uint64_t type)
{
	struct cursor entries = cursor_over(state->auxv.items, state->auxv.count);

	while (cursor_left(&entries)) {
		uint64_t entry_type = cursor_u64(&entries), value = cursor_u64(&entries);

		if (entry_type == type)
			return value;
	}
	return 0;
}

/* Returns the note's data, which is all zeros. */
static void *add_note(struct host_notes *notes, uint32_t type, size_t size)
{
	void *data = xcalloc(1, size);

	vec_push(&notes->list, { OWNER, type, data, size });
	return data;
}

static void write_thread(struct host_notes *notes, const struct host_state *state,
			 const struct host_thread *thread)
{
	size_t slots_size = state->threads.arch->slot_count * sizeof(uint64_t);
	struct status_note *status =
		add_note(notes, NT_PRSTATUS, sizeof(*status) + slots_size + sizeof(uint64_t));

	status->signal = status->current_signal = (int16_t)thread->signal;
	status->tid = thread->tid;
	status->parent_pid = state->parent_pid;
	memcpy(status + 1, thread->slots, slots_size);
	if (thread->signal_info.si_signo)
		memcpy(add_note(notes, NT_SIGINFO, sizeof(siginfo_t)), &thread->signal_info,
		       sizeof(siginfo_t));
}

static void write_process(struct host_notes *notes, const struct host_state *state)
{
	struct process_note *process = add_note(notes, NT_PRPSINFO, sizeof(*process));

	process->state_letter = 'R';
	process->pid = state->threads.pid;
	process->parent_pid = state->parent_pid;
	memcpy(process->program, state->program, sizeof(state->program));
	memcpy(process->arguments, state->program, sizeof(state->program));
}

static void write_files(struct host_notes *notes, const struct host_maps *files)
{
	size_t size = 2 * sizeof(uint64_t);

	vec_each(file, &files->list)
		size += sizeof(struct file_entry) + strlen(file->path) + 1;

	uint64_t *header = add_note(notes, NT_FILE, size);
	struct file_entry *entry = (struct file_entry *)(header + 2);
	char *path = (char *)(entry + files->list.count);

	header[0] = files->list.count;
	header[1] = DUMP_PAGE_SIZE;
	vec_each(file, &files->list) {
		*entry++ = (struct file_entry){ file->start, file->end,
						file->offset / DUMP_PAGE_SIZE };
		path = stpcpy(path, file->path) + 1;
	}
}

struct host_notes host_notes_write(const struct host_state *state)
{
	struct host_notes notes = { 0 };

	write_process(&notes, state);
	vec_each(thread, &state->threads.list)
		write_thread(&notes, state, thread);
	if (state->auxv.count)
		memcpy(add_note(&notes, NT_AUXV, state->auxv.count), state->auxv.items,
		       state->auxv.count);
	write_files(&notes, &state->files);
	return notes;
}

void host_notes_deinit(struct host_notes *notes)
{
	vec_each(note, &notes->list)
		free((void *)note->data);
	free(notes->list.items);
}

struct note_reader {
	struct host_state *state;
	struct map seen_tids;
	struct host_thread *thread; /* the one that the notes are about, or NULL */
};

static bool take_record(struct cursor *note, void *record, size_t size)
{
	const uint8_t *bytes = cursor_take(note, size);

	if (bytes)
		memcpy(record, bytes, size);
	return bytes;
}

static struct error *read_thread(struct note_reader *reader, struct cursor note)
{
	struct host_threads *threads = &reader->state->threads;
	struct host_thread thread = { .stopped = true,
				      .known_slots = low_bits(threads->arch->slot_count) };
	struct status_note status;

	reader->thread = NULL;
	if (!take_record(&note, &status, sizeof(status)) ||
	    !take_record(&note, thread.slots, threads->arch->slot_count * sizeof(uint64_t)))
		return error_new("a thread's note is too short");
	if (threads->list.count == HOST_THREAD_LIMIT)
		return error_new("more threads than the limit of %d", HOST_THREAD_LIMIT);
	if (map_get(&reader->seen_tids, (uint64_t)status.tid))
		return error_new("thread %d is listed twice", status.tid);
	map_put(&reader->seen_tids, (uint64_t)status.tid, true);
	thread.tid = status.tid;
	/* The kernel and gdb repeat the first thread's signal for all, and gcore's is its own stop.
	 */
	if (!threads->list.count && status.current_signal != SIGSTOP)
		thread.signal = status.current_signal;
	reader->thread = vec_push(&threads->list, thread);
	return NULL;
}

static struct error *read_signal(struct note_reader *reader, struct cursor note)
{
	siginfo_t info;

	if (!take_record(&note, &info, sizeof(info)))
		return error_new("a signal's note is too short");
	if (reader->thread && reader->thread->signal && reader->thread->signal == info.si_signo)
		reader->thread->signal_info = info;
	return NULL;
}

static struct error *read_process(struct host_state *state, struct cursor note)
{
	struct process_note process;

	if (!take_record(&note, &process, sizeof(process)))
		return error_new("the process's note is too short");
	state->threads.pid = process.pid;
	state->parent_pid = process.parent_pid;
	memcpy(state->program, process.program, sizeof(state->program) - 1);
	return NULL;
}

static struct error *read_files(struct host_maps *files, struct cursor note)
{
	uint64_t count = cursor_u64(&note), page_size = cursor_u64(&note);

	if (count > HOST_MAPPING_LIMIT)
		return error_new("more mapped files than the limit of %d", HOST_MAPPING_LIMIT);

	struct cursor entries = cursor_slice(&note, count * sizeof(struct file_entry));
	size_t paths_size = cursor_left(&note);

	host_maps_deinit(files);
	files->text = xcalloc(paths_size + 1, 1);
	take_record(&note, files->text, paths_size);

	struct cursor paths = cursor_over(files->text, paths_size);

	for (struct file_entry entry; take_record(&entries, &entry, sizeof(entry));) {
		/* NT_FILE does not record permissions. */
		struct mapping mapping = { .start = entry.start,
					   .end = entry.end,
					   .offset = entry.offset * page_size,
					   .flags = PF_R | PF_X };
		char *path = files->text + paths.offset;

		cursor_string(&paths);
		if (paths.failed)
			break;
		mapping_set_path(&mapping, path);
		vec_push(&files->list, mapping);
	}
	if (!host_maps_sort(files) || note.failed || files->list.count != count)
		return error_new("the list of mapped files is damaged");
	return NULL;
}

static struct error *read_note(struct note_reader *reader, const struct dump_note *note)
{
	struct cursor data = cursor_over(note->data, note->size);
	struct host_state *state = reader->state;

	switch (note->type) {
	case NT_PRSTATUS:
		return read_thread(reader, data);
	case NT_SIGINFO:
		return read_signal(reader, data);
	case NT_PRPSINFO:
		return read_process(state, data);
	case NT_FILE:
		return read_files(&state->files, data);
	case NT_AUXV:
		if (!state->auxv.count && note->size)
			take_record(&data, vec_extend(&state->auxv, note->size), note->size);
		return NULL;
	default:
		return NULL;
	}
}

struct error *host_notes_read(uint16_t machine, const struct dump_note *notes, size_t count,
			      struct host_state *state)
{
	struct note_reader reader = { .state = state };
	struct error *first_error = NULL;

	*state = (struct host_state){ .threads.arch = host_arch_of(machine) };
	if (!state->threads.arch)
		return error_new("threads cannot be read for ELF machine %u", machine);
	for (size_t i = 0; i < count; i++) {
		struct error *error =
			strcmp(notes[i].owner, OWNER) == 0 ? read_note(&reader, &notes[i]) : NULL;

		if (first_error)
			error_destroy(error);
		else
			first_error = error;
	}
	map_deinit(&reader.seen_tids);
	if (!state->threads.pid && state->threads.list.count)
		state->threads.pid = state->threads.list.items[0].tid;
	return first_error;
}

#include "analyze/input/inputs.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/dump/log_reader.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/text.h"

enum { ALWAYS_SEARCHED_SIZE = 64 << 20 };

struct input_search {
	struct inputs *inputs;
	struct map seen; /* by device and inode */
	size_t repeats;
};

void inputs_add_failure(struct inputs *inputs, const char *path, struct error *error)
{
	if (error)
		vec_push(&inputs->failures, { xstrdup(path), error });
}

size_t inputs_count(const struct inputs *inputs)
{
	return inputs->dumps.count + inputs->databases.count;
}

struct input *inputs_at(const struct inputs *inputs, size_t index)
{
	return index < inputs->dumps.count ? &inputs->dumps.items[index] :
					     &inputs->databases.items[index - inputs->dumps.count];
}

uint64_t inputs_size(const struct inputs *inputs)
{
	uint64_t size = 0;

	for (size_t i = 0; i < inputs_count(inputs); i++)
		size += inputs_at(inputs, i)->stored_size;
	return size;
}

void inputs_refuse(struct inputs *inputs, size_t index, struct error *error)
{
	__auto_type list = index < inputs->dumps.count ? &inputs->dumps : &inputs->databases;
	struct input *input = inputs_at(inputs, index);

	inputs_add_failure(inputs, input->path, error_wrap(error, "%s", input->path));
	input_deinit(input);
	memmove(input, input + 1, (size_t)(list->items + --list->count - input) * sizeof(*input));
}

void inputs_keep_only(struct inputs *inputs, size_t index)
{
	__auto_type list = index < inputs->dumps.count ? &inputs->dumps : &inputs->databases;

	list->items[0] = *inputs_at(inputs, index);
	inputs->dumps.count = inputs->databases.count = inputs->failures.count = 0;
	list->count = 1;
}

static size_t count_found(const struct inputs *inputs)
{
	return inputs_count(inputs) + inputs->failures.count;
}

static struct error *add_log(struct inputs *inputs, const struct input *file)
{
	CLEANUP(dump_log_deinit) struct dump_log log = { 0 };

	TRY(file->bytes ?
		    error_wrap(dump_log_parse(file->bytes, file->size, &log), "%s", file->path) :
		    dump_log_read(file->path, &log));
	vec_each(logged, &log.dumps) {
		vec_push(&inputs->dumps,
			 { xasprintf("%s/%s", file->path, logged->name), logged->data, logged->size,
			   logged->size, file->identity, .damage = logged->damage });
		vec_push(&inputs->buffers, TAKE(logged->data));
		vec_push(&inputs->buffers, TAKE(logged->damage));
	}
	return NULL;
}

struct error *inputs_add(struct inputs *inputs, const struct input *file, enum file_kind kind)
{
	size_t before = inputs_count(inputs);

	if (kind == FILE_TEXT || kind == FILE_BINARY) {
		/* The search reads all of a file, and a job's folder may hold terabytes of data. */
		if (file->size &&
		    (kind == FILE_TEXT || file->is_expected || file->size <= ALWAYS_SEARCHED_SIZE))
			TRY(add_log(inputs, file));
	} else if (kind != FILE_OTHER_ELF || file->is_expected) {
		struct input *added = vec_push(
			kind == FILE_DATABASE ? &inputs->databases : &inputs->dumps, *file);

		added->path = xstrdup(file->path);
		added->stored_size = file->size;
		added->kind = kind;
	}
	if (!file->is_expected || inputs_count(inputs) > before)
		return NULL;
	return error_new("%s: %s", file->path,
			 file->size ? "not a dump, a core, a log of dumps or a saved database" :
				      "the file is empty");
}

static struct error *add_file(struct inputs *inputs, const struct input *file)
{
	AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint8_t head[FILE_HEAD_SIZE];
	ssize_t size = fd < 0 ? -1 : read(fd, head, sizeof(head));

	if (size < 0)
		return error_errno("%s", file->path);
	/* Windows PowerShell saves the output of ssh as UTF-16. */
	if (file->is_expected && size >= 2 && memcmp(head, "\xff\xfe", 2) == 0)
		return error_new("%s: not UTF-8 text; if it is a log of dumps, save it as UTF-8",
				 file->path);
	return inputs_add(inputs, file, file_kind_of(head, (size_t)size));
}

/* Copies all of a pipe, which can be read only once. */
static struct error *add_stream(struct inputs *inputs, int fd, const char *name, uint64_t identity)
{
	CLEANUP(outfile_close) struct outfile spool = { 0 };
	struct spooled all = { 0 };
	char piece[1 << 16];
	ssize_t size;

	if (isatty(fd))
		return error_new("%s: it is a terminal; pipe a file into it, or name one", name);
	TRY(spool_open(&spool));
	while ((size = read(fd, piece, sizeof(piece))) > 0)
		TRY(outfile_write(&spool, piece, (size_t)size));
	TRY(size < 0 ? error_errno("%s", name) : spool_map(spool.fd, spool.path, &all));
	vec_push(&inputs->spools, all);
	return inputs_add(inputs,
			  &(struct input){ (char *)name, all.bytes, all.size, .identity = identity,
					   .is_expected = true },
			  file_kind_of(all.bytes, MIN(all.size, FILE_HEAD_SIZE)));
}

/* The descriptor that a shell's <(COMMAND) or /dev/stdin names, or -1. Opening any other pipe could
 * block for ever. */
static int inherited_descriptor(const char *path)
{
	if (strcmp(path, "/dev/stdin") == 0)
		return STDIN_FILENO;
	if (!text_starts_with(path, "/dev/fd/") && !text_starts_with(path, "/proc/self/fd/"))
		return -1;
	return (int)strtol(basename(path), NULL, 10);
}

static int may_be_input(const struct dirent *entry)
{
	return !is_passed_over(entry->d_name);
}

static void add_path(struct input_search *search, const char *path, unsigned depth);

static struct error *add_folder(struct input_search *search, const char *path, unsigned depth)
{
	AUTO_FREE struct dirent **entries = NULL;
	size_t before = count_found(search->inputs), repeats = search->repeats;

	if (depth > FOLDER_DEPTH_LIMIT)
		return error_new("%s: past the limit of %d nested folders", path,
				 FOLDER_DEPTH_LIMIT);

	int count = scandir(path, &entries, may_be_input, versionsort);

	if (count < 0)
		return error_errno("%s", path);
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *inner = xasprintf(
			"%s%s%s", path, text_ends_with(path, "/") ? "" : "/", entries[i]->d_name);

		add_path(search, inner, depth + 1);
		free(entries[i]);
	}
	if (!depth && search->repeats == repeats && count_found(search->inputs) == before)
		return error_new("%s: the folder holds no dumps", path);
	return NULL;
}

static bool is_link(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static uint64_t identity_of(const struct stat *status)
{
	return hash_mix(hash_mix(0, status->st_dev), status->st_ino);
}

uint64_t file_identity(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : identity_of(&status);
}

/* DEPTH is 0 for what the user named. */
static struct error *try_path(struct input_search *search, const char *path, unsigned depth)
{
	struct stat status;

	if (strcmp(path, "-") == 0)
		return add_stream(search->inputs, STDIN_FILENO, "stdin",
				  file_identity("/dev/stdin"));
	if (stat(path, &status))
		return depth && !is_named_like_an_input(path) ? NULL : error_errno("%s", path);

	uint64_t identity = identity_of(&status);

	if (depth && S_ISDIR(status.st_mode) && is_link(path))
		return NULL;
	if (map_get(&search->seen, identity)) {
		search->repeats++;
		return NULL;
	}
	map_put(&search->seen, identity, 1);
	if (S_ISDIR(status.st_mode))
		return add_folder(search, path, depth);
	if (S_ISREG(status.st_mode))
		return add_file(
			search->inputs,
			&(struct input){ (char *)path, .size = (uint64_t)status.st_size,
					 .identity = identity,
					 .is_expected = !depth || is_named_like_an_input(path) });
	if (!depth && inherited_descriptor(path) >= 0)
		return add_stream(search->inputs, inherited_descriptor(path), path, identity);
	return depth ? NULL :
		       error_new("%s: not a regular file; to read a pipe, give - for stdin", path);
}

static void add_path(struct input_search *search, const char *path, unsigned depth)
{
	inputs_add_failure(search->inputs, path, try_path(search, path, depth));
}

void inputs_find(char *const *names, size_t count, struct inputs *inputs)
{
	struct input_search search = { .inputs = inputs };

	for (size_t i = 0; i < count; i++)
		add_path(&search, names[i], 0);
	map_deinit(&search.seen);
}

void input_deinit(struct input *input)
{
	free(input->path);
	if (input->gpu_half)
		free(input->gpu_half->path);
	free(input->gpu_half);
	dump_close(input->dump);
}

void inputs_deinit(struct inputs *inputs)
{
	for (size_t i = 0; i < inputs_count(inputs); i++)
		input_deinit(inputs_at(inputs, i));
	vec_each(failure, &inputs->failures) {
		free(failure->path);
		error_destroy(failure->error);
	}
	vec_each(spooled, &inputs->spools)
		spooled_deinit(spooled);
	vec_free_all(&inputs->buffers);
	free(inputs->spools.items);
	free(inputs->dumps.items);
	free(inputs->databases.items);
	free(inputs->failures.items);
}

static struct error *open_file(const struct input *input, struct dump **dump)
{
	struct logged_dump held = { input->path, (uint8_t *)input->bytes, input->size,
				    (char *)input->damage };

	return input->bytes ? logged_dump_open(&held, dump) : dump_open(input->path, dump);
}

struct error *input_open(struct input *input)
{
	CLEANUP(dump_close_at) struct dump *dump = NULL;
	struct dump *gpu;

	if (input->dump)
		return NULL;
	TRY(open_file(input, &dump));
	input->look_count = dump->header.earlier_look_offset ? 2 : 1;
	if (input->is_earlier_look)
		TRY(dump_turn_to_earlier_look(dump));
	if (input->gpu_half) {
		TRY(open_file(input->gpu_half, &gpu));
		TRY(dump_join(dump, gpu));
	}
	input->dump = TAKE(dump);
	return NULL;
}

void inputs_add_earlier_looks(struct inputs *inputs)
{
	for (size_t i = 0, count = inputs->dumps.count; i < count; i++) {
		struct input *input = &inputs->dumps.items[i];

		/* One that will not open is reported when it is loaded. */
		if (!input->look_count)
			error_destroy(input_open(input));
		if (input->look_count == 2)
			vec_push(&inputs->dumps, { xstrdup(input->path), input->bytes, input->size,
						   .is_earlier_look = true });
	}
}

void input_release(struct input *input)
{
	dump_close(TAKE(input->dump));
}

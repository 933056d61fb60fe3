#include "analyze/input/inputs.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/db/saved.h"
#include "schema/base/map.h"
#include "schema/base/text.h"

enum { ALWAYS_SEARCHED_SIZE = 64 << 20 };

struct input_search {
	struct inputs *inputs;
	struct map seen; /* by device and inode */
	size_t repeats;
};

/* Takes ERROR. */
static void inputs_add_failure(struct inputs *inputs, const char *path, struct error *error)
{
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
		size += inputs_at(inputs, i)->size;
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

static struct error *add_log(struct inputs *inputs, const char *path)
{
	CLEANUP(dump_log_deinit) struct dump_log log = { 0 };

	TRY(dump_log_read(path, &log));
	vec_each(logged, &log.dumps)
		vec_push(&inputs->dumps,
			 { xasprintf("%s/%s", path, logged->name), .size = logged->size,
			   .logged = { NULL, TAKE(logged->data), logged->size,
				       TAKE(logged->damage) } });
	return NULL;
}

static bool is_named_like_an_input(const char *path)
{
	return text_ends_with(path, ".zst") || text_ends_with(path, ".core") ||
	       text_ends_with(path, ".db");
}

/* Searching for dumps reads all of a file, and a job's folder may hold terabytes of checkpoints. */
static bool may_be_log(const void *start, size_t size, off_t file_size)
{
	return file_size <= ALWAYS_SEARCHED_SIZE || !memchr(start, '\0', size);
}

/* Windows PowerShell saves the output of ssh as UTF-16. */
static const char *why_no_input(const uint8_t *start)
{
	if (memcmp(start, "\xff\xfe", 2) == 0)
		return "not UTF-8 text; if it is a log of dumps, save it as UTF-8";
	return "not a dump, a core, a log of dumps or a saved database";
}

static struct error *add_file(struct inputs *inputs, const char *path, off_t file_size,
			      bool was_named)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	Elf64_Ehdr start = { 0 };
	ssize_t size = fd < 0 ? -1 : read(fd, &start, sizeof(start));
	bool is_elf = memcmp(start.e_ident, ELFMAG, SELFMAG) == 0;
	bool expected = was_named || is_named_like_an_input(path);
	size_t before = count_found(inputs);

	if (size < 0)
		return error_errno("%s", path);
	if (is_elf && start.e_type != ET_CORE && !expected)
		return NULL;
	if (saved_has_magic(&start, (size_t)size))
		vec_push(&inputs->databases, { xstrdup(path), .size = (uint64_t)file_size });
	else if (is_elf || dump_has_magic(&start, (size_t)size))
		vec_push(&inputs->dumps, { xstrdup(path), .size = (uint64_t)file_size });
	else if (size && (was_named || may_be_log(&start, (size_t)size, file_size)))
		TRY(add_log(inputs, path));
	if (!expected || count_found(inputs) > before)
		return NULL;
	return error_new("%s: %s", path, size ? why_no_input(start.e_ident) : "the file is empty");
}

static int may_be_input(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && !text_ends_with(entry->d_name, ".part");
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

/* DEPTH is 0 for what the user named. */
static struct error *try_path(struct input_search *search, const char *path, unsigned depth)
{
	struct stat status;

	if (stat(path, &status))
		return depth && !is_named_like_an_input(path) ? NULL : error_errno("%s", path);

	uint64_t identity = hash_mix(hash_mix(0, status.st_dev), status.st_ino);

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
		return add_file(search->inputs, path, status.st_size, !depth);
	return depth ? NULL : error_new("%s: not a regular file; save it as one first", path);
}

static void add_path(struct input_search *search, const char *path, unsigned depth)
{
	struct error *error = try_path(search, path, depth);

	if (error)
		inputs_add_failure(search->inputs, path, error);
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
	free(input->gpu_path);
	free(input->logged.data);
	free(input->logged.damage);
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
	free(inputs->dumps.items);
	free(inputs->databases.items);
	free(inputs->failures.items);
}

/* An open dump may hold far more than its bytes, so those of a log are opened one by one too. */
static struct error *open_logged(const struct input *input, struct dump **dump)
{
	struct logged_dump copy = { input->path, xmemdup(input->logged.data, input->logged.size),
				    input->logged.size, input->logged.damage };

	return logged_dump_open(&copy, dump);
}

struct error *input_open(struct input *input)
{
	CLEANUP(dump_close_at) struct dump *dump = NULL;
	struct dump *gpu;

	if (input->dump)
		return NULL;
	TRY(input->logged.data ? open_logged(input, &dump) : dump_open(input->path, &dump));
	input->look_count = dump->header.earlier_look_offset ? 2 : 1;
	if (input->is_earlier_look)
		TRY(dump_turn_to_earlier_look(dump));
	if (input->gpu_path) {
		TRY(dump_open(input->gpu_path, &gpu));
		TRY(dump_join(dump, gpu));
	}
	input->dump = TAKE(dump);
	return NULL;
}

void inputs_add_earlier_looks(struct inputs *inputs)
{
	for (size_t i = 0, count = inputs->dumps.count; i < count; i++) {
		struct input *input = &inputs->dumps.items[i];
		const struct logged_dump *logged = &input->logged;

		/* One that will not open is reported when it is loaded. */
		if (!input->look_count)
			error_destroy(input_open(input));
		if (logged->data)
			input_release(input);
		if (input->look_count == 2)
			vec_push(&inputs->dumps,
				 { xstrdup(input->path), .is_earlier_look = true,
				   .logged.data = logged->data ?
							  xmemdup(logged->data, logged->size) :
							  NULL,
				   .logged.size = logged->size });
	}
}

void input_release(struct input *input)
{
	dump_close(TAKE(input->dump));
}

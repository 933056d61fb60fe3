#include "capture/nvidia/fault_core.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/base/temporary.h"
#include "schema/host/proc.h"

#define ENABLE_VARIABLE "CUDA_ENABLE_COREDUMP_ON_EXCEPTION"
#define FOLDER_VARIABLE "SHMEMCAP_CUDA_CORES"
#define SMALLEST_CORE                                                                           \
	"skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory," \
	"skip_constbank_memory"

/* An outer watcher's folder is not ours to remove. */
static bool has_made_folder;

void fault_core_expect(void)
{
	AUTO_FREE char *folder = xasprintf("%s/shmemcap-cuda-XXXXXX", temporary_folder());

	if (getenv(ENABLE_VARIABLE) || getenv("CUDA_COREDUMP_FILE"))
		return;
	has_made_folder = mkdtemp(folder);
	if (!has_made_folder) {
		error_print(error_errno("a fault on an NVIDIA GPU will leave no dump: %s", folder));
		return;
	}

	AUTO_FREE char *file = xasprintf("%s/%%p", folder);

	setenv(FOLDER_VARIABLE, folder, true);
	setenv(ENABLE_VARIABLE, "1", true);
	setenv("CUDA_COREDUMP_FILE", file, true);
	setenv("CUDA_COREDUMP_GENERATION_FLAGS", SMALLEST_CORE, true);
}

static char *path_for(pid_t pid)
{
	const char *folder = getenv(FOLDER_VARIABLE);

	return folder ? xasprintf("%s/%d", folder, (int)pid) : NULL;
}

void fault_core_forget(void)
{
	const char *folder = has_made_folder ? getenv(FOLDER_VARIABLE) : NULL;

	if (!folder)
		return;

	CLEANUP(pids_deinit) struct pids pids = proc_numbers_in(folder);

	vec_each(pid, &pids.list) {
		AUTO_FREE char *path = path_for(*pid);

		unlink(path);
	}
	rmdir(folder);
}

void *fault_core_read(pid_t pid, size_t *size)
{
	AUTO_FREE char *path = path_for(pid);
	AUTO_FCLOSE FILE *file = path ? fopen(path, "re") : NULL;
	struct stat status;

	if (!file || fstat(fileno(file), &status) || status.st_size <= 0)
		return NULL;

	void *core = xmalloc((size_t)status.st_size);

	*size = fread(core, 1, (size_t)status.st_size, file);
	return core;
}

/* Attaches AMD's amd-dbgapi to a running process, as rocgdb does, and prints a line for each wave:
 * workgroup x, y and z, place in it, PC and exec. Those that the GPU did not record are "?". */
#include <amd-dbgapi/amd-dbgapi.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define CHECK(call) check(call, #call)
#define ASK(wave, what, answer) \
	amd_dbgapi_wave_get_info(wave, AMD_DBGAPI_WAVE_INFO_##what, sizeof(answer), &(answer))

static struct amd_dbgapi_client_process_s {
	pid_t pid;
	int memory;
} target;

static void check(amd_dbgapi_status_t status, const char *call)
{
	if (status == AMD_DBGAPI_STATUS_SUCCESS)
		return;
	fprintf(stderr, "%s gave %d\n", call, status);
	exit(EXIT_FAILURE);
}

static amd_dbgapi_status_t describe(amd_dbgapi_client_process_id_t process,
				    amd_dbgapi_client_process_info_t query, size_t size,
				    void *value)
{
	if (query != AMD_DBGAPI_CLIENT_PROCESS_INFO_OS_PID || size != sizeof(pid_t))
		return AMD_DBGAPI_STATUS_ERROR_NOT_AVAILABLE;
	*(pid_t *)value = process->pid;
	return AMD_DBGAPI_STATUS_SUCCESS;
}

static amd_dbgapi_status_t transfer(amd_dbgapi_client_process_id_t process,
				    amd_dbgapi_global_address_t address, amd_dbgapi_size_t *size,
				    void *into, const void *from)
{
	ssize_t done = into ? pread(process->memory, into, *size, (off_t)address) :
			      pwrite(process->memory, from, *size, (off_t)address);

	if (done <= 0)
		return AMD_DBGAPI_STATUS_ERROR_MEMORY_ACCESS;
	*size = (size_t)done;
	return AMD_DBGAPI_STATUS_SUCCESS;
}

/* No code is loaded while this looks, so the loader's breakpoint need not be set. */
static amd_dbgapi_status_t set_breakpoint(amd_dbgapi_client_process_id_t process,
					  amd_dbgapi_global_address_t address,
					  amd_dbgapi_breakpoint_id_t breakpoint)
{
	(void)process, (void)address, (void)breakpoint;
	return AMD_DBGAPI_STATUS_SUCCESS;
}

static amd_dbgapi_status_t clear_breakpoint(amd_dbgapi_client_process_id_t process,
					    amd_dbgapi_breakpoint_id_t breakpoint)
{
	return set_breakpoint(process, 0, breakpoint);
}

static void log_message(amd_dbgapi_log_level_t level, const char *message)
{
	fprintf(stderr, "amd-dbgapi (%d): %s\n", level, message);
}

static void acknowledge_events(amd_dbgapi_process_id_t process)
{
	amd_dbgapi_event_id_t event;
	amd_dbgapi_event_kind_t kind;

	while (CHECK(amd_dbgapi_process_next_pending_event(process, &event, &kind)),
	       kind != AMD_DBGAPI_EVENT_KIND_NONE)
		CHECK(amd_dbgapi_event_processed(event));
}

static void print_wave(amd_dbgapi_wave_id_t wave)
{
	uint32_t workgroup[3], place;
	uint64_t pc, exec;

	CHECK(ASK(wave, PC, pc));
	CHECK(ASK(wave, EXEC_MASK, exec));
	if (ASK(wave, WORKGROUP_COORD, workgroup) || ASK(wave, WAVE_NUMBER_IN_WORKGROUP, place))
		fputs("? ? ? ?", stdout);
	else
		printf("%u %u %u %u", workgroup[0], workgroup[1], workgroup[2], place);
	printf(" %#" PRIx64 " 0x%" PRIx64 "\n", pc, exec);
}

static void list_waves(amd_dbgapi_process_id_t process)
{
	amd_dbgapi_wave_id_t *waves;
	size_t count;

	/* This keeps the queues suspended from here on. */
	CHECK(amd_dbgapi_process_set_progress(process, AMD_DBGAPI_PROGRESS_NO_FORWARD));
	CHECK(amd_dbgapi_process_wave_list(process, &count, &waves, NULL));
	for (size_t i = 0; i < count; i++) {
		amd_dbgapi_status_t status = amd_dbgapi_wave_stop(waves[i]);

		if (status != AMD_DBGAPI_STATUS_ERROR_WAVE_STOPPED)
			CHECK(status);
	}
	acknowledge_events(process);
	for (size_t i = 0; i < count; i++)
		print_wave(waves[i]);
	free(waves);
}

int main(int argc, char **argv)
{
	amd_dbgapi_callbacks_t callbacks = { .allocate_memory = malloc,
					     .deallocate_memory = free,
					     .client_process_get_info = describe,
					     .insert_breakpoint = set_breakpoint,
					     .remove_breakpoint = clear_breakpoint,
					     .xfer_global_memory = transfer,
					     .log_message = log_message };
	amd_dbgapi_process_id_t process;
	char path[64];

	if (argc != 2) {
		fputs("usage: dbgapi_waves PID\n", stderr);
		return 2;
	}
	target.pid = (pid_t)strtol(argv[1], NULL, 10);
	snprintf(path, sizeof(path), "/proc/%d/mem", (int)target.pid);
	if (ptrace(PTRACE_SEIZE, target.pid, 0, 0) || (target.memory = open(path, O_RDWR)) < 0) {
		perror(argv[1]);
		return EXIT_FAILURE;
	}
	amd_dbgapi_set_log_level(AMD_DBGAPI_LOG_LEVEL_WARNING);
	CHECK(amd_dbgapi_initialize(&callbacks));
	CHECK(amd_dbgapi_process_attach(&target, &process));
	acknowledge_events(process);
	list_waves(process);
	CHECK(amd_dbgapi_process_detach(process));
	CHECK(amd_dbgapi_finalize());
	return EXIT_SUCCESS;
}

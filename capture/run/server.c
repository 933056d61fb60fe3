#include "capture/run/server.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "capture/run/protocol.h"
#include "schema/host/proc.h"

enum { BACKLOG = 256, REQUEST_WAIT_SECONDS = 5 };

/* One client's request, from its arrival to its reply. */
struct errand {
	int connection;
	struct deadline *deadline;
	struct request request;
	struct outfile output;
	struct option_parser parser;
	struct capture_settings settings;
	struct live_snapshot *snapshot;
};

/* Only we can enter the folder that the socket is born in. */
static int bind_unnamed(int listener, const char *parent)
{
	AUTO_FREE char *folder = xasprintf("%s/shmemcap-XXXXXX", parent);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int handle = -1;

	if (!mkdtemp(folder))
		return -1;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SOCKET_NAME, folder);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0) {
		if (listen(listener, BACKLOG) == 0)
			handle = open(address.sun_path, O_PATH | O_CLOEXEC);
		unlink(address.sun_path);
	}
	rmdir(folder);
	return handle;
}

struct error *server_open(struct server *server)
{
	static const char *const parents[] = { "/dev/shm", P_tmpdir };
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	*server = (struct server){ .listener = -1, .handle = -1 };
	for (size_t i = 0; i < COUNT_OF(parents) && server->handle < 0; i++)
		server->handle = bind_unnamed(listener, parents[i]);
	if (server->handle >= 0) {
		server->listener = listener;
		return NULL;
	}

	struct error *error =
		error_errno("`shmemcap PID` will not work: making a socket in " P_tmpdir);

	close_at(&listener);
	return error;
}

void server_close(struct server *server)
{
	close_at(&server->handle);
	close_at(&server->listener);
	vec_each(writer, &server->writers)
		pthread_join(*writer, NULL);
	free(server->writers.items);
}

static struct error *check_peer(int connection)
{
	struct ucred peer;

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }))
		return error_errno("asking who calls");
	return peer.uid == geteuid() || peer.uid == 0 ?
		       NULL :
		       error_new("its watcher serves only its own user");
}

static struct error *receive(struct errand *errand)
{
	union descriptor_message control = { .bytes = { 0 } };
	struct request *request = &errand->request;
	struct iovec body = { request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	const struct timeval patience = { .tv_sec = REQUEST_WAIT_SECONDS };

	setsockopt(errand->connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));

	ssize_t size = recvmsg(errand->connection, &message, MSG_CMSG_CLOEXEC | MSG_TRUNC);

	if (control.header.cmsg_type == SCM_RIGHTS) {
		errand->output = (struct outfile){ .path = xstrdup("the dump"), .is_stream = true };
		memcpy(&errand->output.fd, CMSG_DATA(&control.header), sizeof(int));
	}
	TERMINATE(request->version);
	TERMINATE(request->options);
	TERMINATE(request->occasion.trigger);
	if (size != sizeof(*request) || strcmp(request->version, SHMEM_VERSION) != 0 ||
	    (request->kind == REQUEST_CAPTURE) != (errand->output.path != NULL))
		return error_new("its watcher is shmemcap " SHMEM_VERSION "; use the same version");
	return NULL;
}

/* Takes ERROR and the errand. */
static void reply_and_end(struct errand *errand, struct reply *reply, struct error *error)
{
	if (error) {
		*reply = (struct reply){ .failed = true, .code = error->code };
		snprintf(reply->summary.failure, sizeof(reply->summary.failure), "%s",
			 error->message);
	}
	error_destroy(error);
	snapshot_destroy(errand->snapshot);
	outfile_close(&errand->output);
	send(errand->connection, reply, sizeof(*reply), MSG_NOSIGNAL | MSG_DONTWAIT);
	close(errand->connection);
	capture_settings_deinit(&errand->settings);
	options_deinit(&errand->parser);
	free(errand);
}

static void *write_and_reply(void *context)
{
	struct errand *errand = context;
	struct reply reply = { 0 };

	reply_and_end(errand, &reply, snapshot_write(errand->snapshot, &reply.summary));
	return NULL;
}

static struct error *take_snapshot(struct errand *errand, struct watched_process *process)
{
	struct snapshot_request request = { .settings = &errand->settings,
					    .occasion = errand->request.occasion,
					    .tracer = &process->tracer,
					    .output = &errand->output };

	options_add_table(&errand->parser, capture_options, &errand->settings);
	TRY(capture_settings_init(&errand->settings));
	TRY(options_parse_text(&errand->parser, errand->request.options, "the request"));
	deadline_set(errand->deadline, errand->settings.timeout_ns);
	TRY(identity_read(process->pid, &request.target));
	TRY(snapshot_prepare(&request, &errand->snapshot));
	return snapshot_copy(errand->snapshot);
}

static struct error *begin(struct errand *errand, struct tracees *tracees)
{
	TRY(check_peer(errand->connection));
	TRY(receive(errand));
	tracees_poll(tracees);

	struct watched_process *process = tracees_find(tracees, errand->request.pid);

	if (!process)
		return proc_gone();
	if (errand->request.kind == REQUEST_CAPTURE)
		return take_snapshot(errand, process);
	process_release(process, false);
	return NULL;
}

static void collect_writers(struct server *server)
{
	size_t kept = 0;

	vec_each(writer, &server->writers)
		if (pthread_tryjoin_np(*writer, NULL))
			server->writers.items[kept++] = *writer;
	server->writers.count = kept;
}

void server_answer(struct server *server, struct tracees *tracees, struct deadline *deadline)
{
	int connection = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
	pthread_t writer;

	if (connection < 0)
		return;

	struct errand *errand = xcalloc(1, sizeof(*errand));

	errand->connection = connection;
	errand->deadline = deadline;
	collect_writers(server);

	struct error *error = begin(errand, tracees);

	deadline_cancel(deadline);
	if (error || !errand->snapshot)
		reply_and_end(errand, &(struct reply){ 0 }, error);
	else if (pthread_create(&writer, NULL, write_and_reply, errand) == 0)
		vec_push(&server->writers, writer);
	else
		write_and_reply(errand);
}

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
struct served_client {
	int connection;
	struct tasks *tasks;
	struct request request;
	struct outfile output;
	struct option_parser parser;
	struct capture_settings settings;
};

/* Binds in a private folder, and unlinks the name. Returns an O_PATH descriptor for it, or -1. */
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

	struct error *error = error_errno("making a socket in " P_tmpdir);

	close_at(&listener);
	return error;
}

void server_close(struct server *server)
{
	close_at(&server->handle);
	close_at(&server->listener);
	*server = (struct server){ .listener = -1, .handle = -1 };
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

static struct error *receive(struct served_client *client)
{
	union descriptor_message control = { .bytes = { 0 } };
	struct request *request = &client->request;
	struct iovec body = { request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	const struct timeval patience = { .tv_sec = REQUEST_WAIT_SECONDS };

	setsockopt(client->connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));

	ssize_t size = recvmsg(client->connection, &message, MSG_CMSG_CLOEXEC | MSG_TRUNC);

	if (control.header.cmsg_type == SCM_RIGHTS) {
		client->output = (struct outfile){ .path = xstrdup("the dump"), .is_stream = true };
		memcpy(&client->output.fd, CMSG_DATA(&control.header), sizeof(int));
	}
	TERMINATE(request->version);
	TERMINATE(request->options);
	TERMINATE(request->occasion.trigger);
	if (size != sizeof(*request) || strcmp(request->version, SHMEM_VERSION) != 0 ||
	    !client->output.path)
		return error_new("its watcher is shmemcap " SHMEM_VERSION "; use the same version");
	return NULL;
}

static struct error *capture(struct served_client *client, struct snapshot_summary *summary)
{
	struct attachment attachment = attachment_to(client->request.pid);
	struct snapshot_request request = { .settings = &client->settings,
					    .occasion = client->request.occasion,
					    .tracer = &attachment.tracer,
					    .output = &client->output };
	uint64_t timeout_ns = client->settings.timeout_ns;
	uint64_t deadline_ns = tasks_begin_deadline(
		client->tasks, timeout_ns ? timeout_ns + request.occasion.interval_ns : 0);
	CLEANUP(snapshot_destroy_at) struct live_snapshot *snapshot = NULL;
	struct error *error = identity_read(client->request.pid, &request.target);

	error = error ?: snapshot_prepare(&request, &snapshot);
	error = error ?: snapshot_take_looks(snapshot);
	/* The client's output may block, which holds up nobody else. */
	tasks_end_deadline(client->tasks, deadline_ns);
	return error ?: snapshot_write(snapshot, summary);
}

static struct error *handle_request(struct served_client *client, struct snapshot_summary *summary)
{
	TRY(check_peer(client->connection));
	TRY(receive(client));
	if (!proc_descends_from(client->request.pid, getpid()))
		return proc_gone();
	options_add_table(&client->parser, capture_options, &client->settings);
	TRY(capture_settings_init(&client->settings));
	TRY(options_parse_text(&client->parser, client->request.options, "the request"));
	return capture(client, summary);
}

static void serve(void *context)
{
	AUTO_FREE struct served_client *client = context;
	struct reply reply = { 0 };
	CLEANUP(error_destroy_at) struct error *error = handle_request(client, &reply.summary);

	if (error) {
		reply = (struct reply){ .failed = true, .code = error->code };
		snprintf(reply.summary.failure, sizeof(reply.summary.failure), "%s",
			 error->message);
	}
	outfile_close(&client->output);
	send(client->connection, &reply, sizeof(reply), MSG_NOSIGNAL | MSG_DONTWAIT);
	close(client->connection);
	capture_settings_deinit(&client->settings);
	options_deinit(&client->parser);
}

void server_answer(const struct server *server, struct tasks *tasks)
{
	const struct served_client client = { accept4(server->listener, NULL, NULL, SOCK_CLOEXEC),
					      .tasks = tasks };

	if (client.connection >= 0)
		tasks_start(tasks, serve, xmemdup(&client, sizeof(client)));
}

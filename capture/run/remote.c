#include "capture/run/remote.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "capture/run/protocol.h"
#include "schema/host/proc.h"

/* The watcher's descriptor for its socket, or -1. */
static int find_socket(pid_t watcher)
{
	return proc_find_descriptor(watcher, "/" SOCKET_NAME " (deleted)");
}

pid_t run_find_watcher(pid_t pid)
{
	for (struct proc_status status; proc_read_status(pid, &status);) {
		pid = status.parent_pid;
		if (find_socket(pid) >= 0)
			return pid;
	}
	return 0;
}

static struct error *connect_to(pid_t watcher, int connection)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = find_socket(watcher);
	struct ucred peer;

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/%d/fd/%d", watcher, fd);
	if (connect(connection, (struct sockaddr *)&address, sizeof(address)) ||
	    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }))
		return error_errno("reaching its watcher, pid %d", watcher);
	return peer.pid == watcher ? NULL : error_new("pid %d does not own its socket", watcher);
}

static bool send_request(int connection, struct request *request, int output)
{
	union descriptor_message control = { .bytes = { 0 } };
	struct iovec body = { request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	control.header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(&control.header), &output, sizeof(output));
	return sendmsg(connection, &message, MSG_NOSIGNAL) >= 0;
}

static struct error *ask(pid_t watcher_pid, pid_t pid, struct request *request, int output,
			 struct reply *reply)
{
	AUTO_CLOSE int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct proc_status watcher, target;

	if (!proc_read_status(watcher_pid, &watcher) || !proc_read_status(pid, &target))
		return proc_gone();
	request->pid = watcher.inner_pid == watcher.pid ? target.pid : target.inner_pid;
	snprintf(request->version, sizeof(request->version), "%s", SHMEM_VERSION);
	TRY(connect_to(watcher.pid, connection));
	if (!send_request(connection, request, output) ||
	    TEMP_FAILURE_RETRY(recv(connection, reply, sizeof(*reply), MSG_TRUNC)) !=
		    sizeof(*reply))
		return error_new("its watcher, pid %d, did not answer; it has ended, or is another "
				 "version of shmemcap",
				 watcher.pid);
	TERMINATE(reply->summary.failure);
	TERMINATE(reply->summary.advice);
	return reply->failed ? error_coded(reply->code, "%s", reply->summary.failure) : NULL;
}

struct error *run_ask_capture(pid_t watcher, pid_t pid, const char *options,
			      const struct occasion *occasion, int output,
			      struct snapshot_summary *summary)
{
	struct request request = { .occasion = *occasion };
	struct reply reply = { 0 };
	struct identity identity;

	if (strlen(options) >= sizeof(request.options))
		return error_new("the options are longer than a watcher's limit of %zu bytes",
				 sizeof(request.options));
	memcpy(request.options, options, strlen(options));
	TRY(identity_read(pid, &identity));
	TRY(ask(watcher, pid, &request, output, &reply));
	*summary = reply.summary;
	/* File names come from this, and a watcher in a container knows other pids. */
	summary->identity = identity;
	return NULL;
}

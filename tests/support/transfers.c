#include "tests/support/transfers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "schema/base/alloc.h"

enum { SIZE = 4 << 20, FIRST_PART = 1000, SECOND_PART = SIZE / 2, NAP_US = 1000 };
enum way { WRITE, WRITEV, SEND, SENDMSG, SENDFILE, RECV, RECVMSG, WAY_COUNT };

/* A thread that makes the call, and its peer, which works in pieces and minds no short count. */
static struct transfer {
	enum way way;
	int near, far;
	pthread_t caller, peer;
} transfers[WAY_COUNT];

static uint8_t *pattern;
static int pattern_file;
static bool is_flowing;
static atomic_bool is_ending;
static atomic_long faults;

static ssize_t call(const struct transfer *transfer, uint8_t *bytes)
{
	struct iovec parts[] = { { bytes, FIRST_PART },
				 { bytes + FIRST_PART, SECOND_PART },
				 { bytes + FIRST_PART + SECOND_PART,
				   SIZE - FIRST_PART - SECOND_PART } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };

	switch (transfer->way) {
	case WRITE:
		return write(transfer->near, bytes, SIZE);
	case WRITEV:
		return writev(transfer->near, parts, COUNT_OF(parts));
	case SEND:
		return send(transfer->near, bytes, SIZE, 0);
	case SENDMSG:
		return sendmsg(transfer->near, &message, 0);
	case SENDFILE:
		return sendfile(transfer->near, pattern_file, &(off_t){ 0 }, SIZE);
	case RECV:
		return recv(transfer->near, bytes, SIZE, MSG_WAITALL);
	default:
		return recvmsg(transfer->near, &message, MSG_WAITALL);
	}
}

static void *make_calls(void *context)
{
	const struct transfer *transfer = context;
	AUTO_FREE uint8_t *received = transfer->way >= RECV ? xmalloc(SIZE) : NULL;

	do {
		faults += call(transfer, received ?: pattern) != SIZE ||
			  (received && memcmp(received, pattern, SIZE) != 0);
	} while (is_flowing && !is_ending);
	shutdown(transfer->near, SHUT_RD);
	close(transfer->near);
	return NULL;
}

static void *answer_calls(void *context)
{
	const struct transfer *transfer = context;
	uint8_t piece[1 << 16];
	size_t at = 0;

	if (transfer->way >= RECV)
		at = (size_t)write(transfer->far, pattern, FIRST_PART);
	while (!is_flowing && !is_ending)
		usleep(20 * NAP_US);
	for (ssize_t size = 1; size > 0; at = (at + (size_t)size) % SIZE) {
		size_t most = SIZE - at < sizeof(piece) ? SIZE - at : sizeof(piece);

		if (transfer->way >= RECV) {
			size = send(transfer->far, pattern + at, most, MSG_NOSIGNAL);
		} else {
			size = read(transfer->far, piece, most);
			faults += size > 0 && memcmp(piece, pattern + at, (size_t)size) != 0;
		}
	}
	return NULL;
}

static void start_transfers(void)
{
	pattern = xmalloc(SIZE);
	for (size_t i = 0; i < SIZE; i++)
		pattern[i] = (uint8_t)(i % 251);
	pattern_file = memfd_create("pattern", 0);
	if (write(pattern_file, pattern, SIZE) != SIZE)
		abort();
	for (enum way way = 0; way < WAY_COUNT; way++) {
		struct transfer *transfer = &transfers[way];
		int ends[2];

		if (way <= WRITEV ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
			abort();
		*transfer = (struct transfer){ way, .near = ends[1], .far = ends[0] };
		pthread_create(&transfer->caller, NULL, make_calls, transfer);
		pthread_create(&transfer->peer, NULL, answer_calls, transfer);
	}
}

void start_blocked_transfers(void)
{
	start_transfers();
	for (enum way way = 0; way < RECV; way++)
		for (int waiting = 0; !waiting; usleep(NAP_US))
			ioctl(transfers[way].far, FIONREAD, &waiting);
	usleep(50 * NAP_US);
}

void start_flowing_transfers(void)
{
	is_flowing = true;
	start_transfers();
}

long end_transfers(void)
{
	is_ending = true;
	for (enum way way = 0; pattern && way < WAY_COUNT; way++) {
		pthread_join(transfers[way].caller, NULL);
		pthread_join(transfers[way].peer, NULL);
	}
	return faults;
}

#include "schema/libraries/rocshmem/nic.h"

#include "schema/base/bits.h"

/* Completions that the library has not yet consumed, for one pair. */
enum { COMPLETION_SCAN_LIMIT = 1 << 16 };

struct pair {
	struct walk *walk;
	const struct pair_layout *layout;
	uint64_t address;
	struct pair_state *state;
};

struct code_name {
	unsigned code;
	const char *name;
};

static const char *name_of(const struct code_name *names, uint64_t code)
{
	while (names->name && names->code != code)
		names++;
	return names->name;
}

struct object nic_field(const struct pair_layout *layout, uint64_t pair, enum pair_field field)
{
	struct object object = layout->fields[field];

	return (struct object){ object.type, object.type ? pair + object.address : 0 };
}

static bool has_field(const struct pair *pair, enum pair_field field)
{
	return pair->layout->fields[field].type;
}

static struct number read_field(const struct pair *pair, enum pair_field field)
{
	return walk_number(pair->walk, nic_field(pair->layout, pair->address, field));
}

static bool read_entry(const struct pair *pair, enum pair_field queue, uint64_t index,
		       uint8_t *entry, size_t size)
{
	uint64_t start = read_field(pair, queue).value;

	return start && walk_bytes(pair->walk, start + index * size, entry, size);
}

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

static uint64_t little_endian(const uint8_t *bytes, size_t size)
{
	struct cursor cursor = cursor_over(bytes, size);

	return cursor_uint(&cursor, size);
}

static struct number masked(struct number number, unsigned bits)
{
	return number_if(number.known, number.value & low_bits(bits));
}

static void set_error(struct pair_state *state, const struct code_name *errors, uint64_t code)
{
	const char *name = name_of(errors, code);

	state->failed = number_of(1);
	state->error_code = number_of(code);
	state->error = name ? name : "an error with no known meaning";
}

/* An entry with an opcode that rocSHMEM never uses has not been written yet. */
static void set_operation(struct pair_state *state, const struct code_name *operations,
			  uint64_t code, uint64_t remote_address)
{
	state->operation = name_of(operations, code);
	state->remote_address = number_if(state->operation, remote_address);
}

/* mlx5: entries of 64 bytes, big-endian. */

enum { MLX5_ENTRY = 64, MLX5_SYNDROME = 55, MLX5_COUNTER = 60, MLX5_OP_OWN = 63 };
enum { MLX5_WORK_OPCODE = 3, MLX5_WORK_ADDRESS = 16 };
enum { MLX5_REQUESTER_ERROR = 13, MLX5_RESPONDER_ERROR = 14, MLX5_INVALID = 15 };

static const struct code_name mlx5_operations[] = {
	{ 0x08, "write" },
	{ 0x10, "read" },
	{ 0x11, "compare and swap" },
	{ 0x12, "fetch and add" },
	{ 0 },
};

static const struct code_name mlx5_errors[] = {
	{ 0x01, "local length error" },		{ 0x02, "local queue operation error" },
	{ 0x04, "local protection error" },	{ 0x05, "flushed after an earlier error" },
	{ 0x06, "memory operation error" },	{ 0x10, "bad response" },
	{ 0x11, "local access error" },		{ 0x12, "the peer found the request invalid" },
	{ 0x13, "remote access error" },	{ 0x14, "remote operation error" },
	{ 0x15, "transport retries exceeded" }, { 0x16, "receiver-not-ready retries exceeded" },
	{ 0x22, "the peer aborted it" },	{ 0 },
};

static unsigned mlx5_opcode(const uint8_t *entry)
{
	return entry[MLX5_OP_OWN] >> 4;
}

static uint16_t mlx5_completed(const uint8_t *entry)
{
	return (uint16_t)(big_endian(entry + MLX5_COUNTER, 2) + 1);
}

static void mlx5_take(struct pair_state *state, const uint8_t *entry)
{
	unsigned opcode = mlx5_opcode(entry);

	state->completed = number_of(mlx5_completed(entry));
	if (opcode == MLX5_REQUESTER_ERROR || opcode == MLX5_RESPONDER_ERROR)
		set_error(state, mlx5_errors, entry[MLX5_SYNDROME]);
}

/* The first versions have a ring, whose consumed entries are marked invalid. */
static void mlx5_read_ring(const struct pair *pair)
{
	struct pair_state *state = pair->state;
	struct number consumed = read_field(pair, PAIR_COMPLETED);
	uint64_t size = read_field(pair, PAIR_COMPLETION_COUNT).value;
	uint8_t entry[MLX5_ENTRY];

	if (!consumed.known || !size)
		return;
	state->completions.size = size * MLX5_ENTRY;
	state->completed = masked(consumed, 16);
	state->failed = number_of(0);
	for (uint64_t i = 0; i < MIN(size, COMPLETION_SCAN_LIMIT) && !state->failed.value; i++) {
		uint64_t at = consumed.value + i;

		if (!read_entry(pair, PAIR_COMPLETIONS, at % size, entry, sizeof(entry))) {
			state->completed = state->failed = (struct number){ 0 };
			return;
		}
		if (mlx5_opcode(entry) == MLX5_INVALID || (entry[MLX5_OP_OWN] ^ (at / size)) & 1)
			return;
		mlx5_take(state, entry);
	}
}

/* Later versions have one completion entry, which is overwritten. Some have a second, for the
 * odd-numbered completions. */
static void mlx5_read_latest(const struct pair *pair)
{
	struct pair_state *state = pair->state;
	uint8_t first[MLX5_ENTRY], second[MLX5_ENTRY];
	bool has_second = has_field(pair, PAIR_EXTRA);

	state->completions.size = has_second ? 2 * MLX5_ENTRY : MLX5_ENTRY;
	if (!read_entry(pair, PAIR_COMPLETIONS, 0, first, sizeof(first)) ||
	    (has_second && !read_entry(pair, PAIR_COMPLETIONS, 1, second, sizeof(second))))
		return;
	state->completed = state->failed = number_of(0);
	if (mlx5_opcode(first) == MLX5_INVALID)
		return;
	mlx5_take(state, first);
	if (has_second && !state->failed.value && mlx5_opcode(second) != MLX5_INVALID &&
	    mlx5_completed(second) == (uint16_t)(state->completed.value + 1))
		mlx5_take(state, second);
}

static void mlx5_read(const struct pair *pair)
{
	struct pair_state *state = pair->state;
	uint8_t record[4], work[MLX5_ENTRY];

	state->posted = masked(state->posted, 16);
	if (read_entry(pair, PAIR_DOORBELL, 0, record, sizeof(record)))
		state->doorbell = number_of(big_endian(record + 2, 2));
	if (has_field(pair, PAIR_COMPLETION_COUNT))
		mlx5_read_ring(pair);
	else
		mlx5_read_latest(pair);
	state->outstanding = number_if(state->posted.known && state->completed.known,
				       (uint16_t)(state->posted.value - state->completed.value));

	uint16_t oldest = (uint16_t)(state->completed.value - state->failed.value);

	if ((state->outstanding.value || state->failed.value) && state->depth.value &&
	    read_entry(pair, PAIR_SEND_QUEUE, oldest % state->depth.value, work, sizeof(work)))
		set_operation(state, mlx5_operations, work[MLX5_WORK_OPCODE],
			      big_endian(work + MLX5_WORK_ADDRESS, 8));
}

/* bnxt: an operation takes three slots of 16 bytes, little-endian. */

enum { BNXT_SLOT = 16, BNXT_SLOTS = 3, BNXT_ENTRY = 32, BNXT_INDEX = 8, BNXT_STATUS = 25 };
enum { BNXT_FIRST_ATOMIC = 0x08, BNXT_ATOMIC_ADDRESS = 8 };

static const struct code_name bnxt_operations[] = {
	{ 0x04, "write" },
	{ 0x06, "read" },
	{ 0x08, "compare and swap" },
	{ 0x0b, "fetch and add" },
	{ 0 },
};

static const struct code_name bnxt_errors[] = {
	{ 1, "bad response" },
	{ 2, "local length error" },
	{ 3, "local queue operation error" },
	{ 4, "local protection error" },
	{ 5, "memory operation error" },
	{ 6, "the peer found the request invalid" },
	{ 7, "remote access error" },
	{ 8, "remote operation error" },
	{ 9, "receiver-not-ready retries exceeded" },
	{ 10, "transport retries exceeded" },
	{ 11, "flushed after an earlier error" },
	{ 0 },
};

static void bnxt_read_operation(const struct pair *pair, uint64_t slot)
{
	uint64_t depth = pair->state->depth.value;
	uint8_t header[BNXT_SLOT], body[BNXT_SLOT];

	if (read_entry(pair, PAIR_SEND_QUEUE, slot % depth, header, sizeof(header)) &&
	    read_entry(pair, PAIR_SEND_QUEUE, (slot + 1) % depth, body, sizeof(body)))
		set_operation(pair->state, bnxt_operations, header[0],
			      little_endian(header[0] >= BNXT_FIRST_ATOMIC ?
						    header + BNXT_ATOMIC_ADDRESS :
						    body,
					    8));
}

static void bnxt_read(const struct pair *pair)
{
	struct pair_state *state = pair->state;
	uint64_t depth = state->depth.value;
	uint8_t entry[BNXT_ENTRY];

	state->completions.size = sizeof(entry);
	if (!read_entry(pair, PAIR_COMPLETIONS, 0, entry, sizeof(entry)))
		return;
	state->failed = number_of(0);
	if (entry[BNXT_STATUS])
		set_error(state, bnxt_errors, entry[BNXT_STATUS]);
	if (!depth)
		return;

	uint64_t head = little_endian(entry + BNXT_INDEX, 2) * BNXT_SLOTS % depth;

	state->completed = number_of(head);
	state->outstanding = number_if(state->posted.known,
				       (state->posted.value + depth - head) % depth / BNXT_SLOTS);
	if (state->failed.value)
		bnxt_read_operation(pair, head + depth - BNXT_SLOTS);
	else if (state->outstanding.value)
		bnxt_read_operation(pair, head);
}

/* ionic: work entries of 64 bytes and completions of 32, big-endian, numbered in 24 bits. */

enum { IONIC_WORK = 64, IONIC_WORK_OPCODE = 8, IONIC_WORK_ADDRESS = 16 };
enum { IONIC_ENTRY = 32, IONIC_NUMBER = 4, IONIC_STATUS = 24, IONIC_FLAGS = 31 };
enum { IONIC_COLOUR = 1, IONIC_ERROR = 2, IONIC_BITS = 24, IONIC_LOCK_HELD = 0xabcd };

static const struct code_name ionic_operations[] = {
	{ 0x21, "write" },
	{ 0x02, "read" },
	{ 0x04, "compare and swap" },
	{ 0x05, "fetch and add" },
	{ 0 },
};

static const struct code_name ionic_errors[] = {
	{ 1, "local length error" },
	{ 2, "local queue operation error" },
	{ 3, "local protection error" },
	{ 4, "flushed after an earlier error" },
	{ 5, "memory operation error" },
	{ 6, "bad response" },
	{ 7, "local access error" },
	{ 8, "the peer found the request invalid" },
	{ 9, "remote access error" },
	{ 10, "remote operation error" },
	{ 11, "transport retries exceeded" },
	{ 12, "receiver-not-ready retries exceeded" },
	{ 0 },
};

/* With a mask of 0 there is one entry, which is overwritten; otherwise a ring. */
static void ionic_read_completions(const struct pair *pair)
{
	struct pair_state *state = pair->state;
	struct number mask = read_field(pair, PAIR_COMPLETION_COUNT);
	struct number position = read_field(pair, PAIR_COMPLETION_POSITION);
	uint8_t entry[IONIC_ENTRY];

	if (!mask.known || (mask.value && !position.known))
		return;
	state->completions.size = (mask.value + 1) * IONIC_ENTRY;
	state->completed = masked(read_field(pair, PAIR_COMPLETED), IONIC_BITS);
	state->failed = number_of(0);
	for (uint64_t i = 0; i <= MIN(mask.value, COMPLETION_SCAN_LIMIT); i++) {
		uint64_t at = position.value + i;

		if (!read_entry(pair, PAIR_COMPLETIONS, at & mask.value, entry, sizeof(entry))) {
			state->completed = state->failed = (struct number){ 0 };
			return;
		}
		if (mask.value && !(entry[IONIC_FLAGS] & IONIC_COLOUR) == !(at & (mask.value + 1)))
			return;
		if (entry[IONIC_FLAGS] & IONIC_ERROR) {
			set_error(state, ionic_errors, big_endian(entry + IONIC_STATUS, 4));
			/* The number in such an entry is not defined. */
			state->completed = (struct number){ 0 };
			return;
		}
		state->completed =
			masked(number_of(big_endian(entry + IONIC_NUMBER, 4)), IONIC_BITS);
	}
}

static void ionic_read(const struct pair *pair)
{
	struct pair_state *state = pair->state;
	struct number mask = state->depth;
	uint8_t work[IONIC_WORK];

	state->depth = number_if(mask.known, mask.value + 1);
	state->posted = masked(state->posted, IONIC_BITS);
	state->doorbell = masked(read_field(pair, PAIR_DOORBELL), IONIC_BITS);
	ionic_read_completions(pair);
	state->outstanding = masked(number_if(state->posted.known && state->completed.known,
					      state->posted.value - state->completed.value),
				    IONIC_BITS);
	if (state->outstanding.value && mask.known &&
	    read_entry(pair, PAIR_SEND_QUEUE, state->completed.value & mask.value, work,
		       sizeof(work)))
		set_operation(state, ionic_operations, work[IONIC_WORK_OPCODE],
			      big_endian(work + IONIC_WORK_ADDRESS, 8));
}

/* Older versions have one class for all NICs, in which `sq` is bnxt's. So the older names are tried
 * first. */
static const struct {
	void (*read)(const struct pair *pair);
	const char *in_union, *paths[PAIR_FIELDS];
} nics[NIC_KINDS] = {
	[NIC_MLX5] = { mlx5_read,
		       "qp.mlx5",
		       {
			       [PAIR_SEND_QUEUE] = "mlx5_sq.buf|sq_buf|sq.buf",
			       [PAIR_DEPTH] = "mlx5_sq.depth|sq_wqe_cnt|sq.depth",
			       [PAIR_POSTED] = "mlx5_sq.post|sq_posted|sq.post",
			       [PAIR_LOCK] = "mlx5_sq.lock|sq.lock",
			       [PAIR_DOORBELL] = "mlx5_sq.dbrec|dbrec|sq.dbrec",
			       [PAIR_COMPLETED] = "quiet_completed",
			       [PAIR_COMPLETIONS] = "mlx5_cq.buf|cq_buf|cq.buf",
			       [PAIR_COMPLETION_COUNT] = "cq_cnt",
			       [PAIR_EXTRA] = "mlx5_sq.tail",
		       } },
	[NIC_BNXT] = { bnxt_read,
		       "qp.bnxt",
		       {
			       [PAIR_SEND_QUEUE] = "bnxt_sq.buf|sq.buf",
			       [PAIR_DEPTH] = "bnxt_sq.depth|sq.depth",
			       [PAIR_POSTED] = "bnxt_sq.tail|sq.tail",
			       [PAIR_LOCK] = "bnxt_sq.lock|sq.lock",
			       [PAIR_COMPLETIONS] = "bnxt_cq.buf|cq.buf",
			       [PAIR_EXTRA] = "bnxt_sq.psn|sq.psn",
		       } },
	[NIC_IONIC] = { ionic_read,
			"qp.ionic",
			{
				[PAIR_SEND_QUEUE] = "ionic_sq_buf|sq.buf",
				[PAIR_DEPTH] = "sq_mask|sq.mask",
				[PAIR_POSTED] = "sq_prod|sq.pos",
				[PAIR_LOCK] = "sq_lock|sq.lock",
				[PAIR_DOORBELL] = "sq_dbprod|sq.dbpos",
				[PAIR_COMPLETED] = "sq_msn|sq.msn",
				[PAIR_COMPLETIONS] = "ionic_cq_buf|cq.buf",
				[PAIR_COMPLETION_COUNT] = "cq_mask|cq.mask",
				[PAIR_COMPLETION_POSITION] = "cq_pos|cq.pos",
				[PAIR_COMPLETION_LOCK] = "cq_lock|cq.lock",
			} },
};

bool nic_layout(enum nic_kind nic, const struct type *type, struct pair_layout *layout)
{
	if (!nic)
		return false;

	struct object whole = { type, 0 }, vendor = object_member(whole, nics[nic].in_union);

	*layout = (struct pair_layout){ .nic = nic };
	for (size_t i = 0; i < PAIR_FIELDS; i++)
		if (nics[nic].paths[i])
			layout->fields[i] =
				object_member(vendor.type ? vendor : whole, nics[nic].paths[i]);
	/* The mlx5 code that has a ring takes no lock; one of that name is bnxt's. */
	if (nic == NIC_MLX5 && layout->fields[PAIR_COMPLETION_COUNT].type)
		layout->fields[PAIR_LOCK] = (struct object){ 0 };
	return layout->fields[PAIR_POSTED].type;
}

/* bnxt's position soon wraps to 0, so also check its packet sequence number. */
static bool was_used(const struct pair *pair)
{
	const struct pair_state *state = pair->state;

	return !state->posted.known || state->posted.value || state->locked.value ||
	       (pair->layout->nic == NIC_BNXT && read_field(pair, PAIR_EXTRA).value);
}

bool nic_read_pair(struct walk *walk, const struct pair_layout *layout, uint64_t address,
		   struct pair_state *state)
{
	struct pair pair = { walk, layout, address, state };
	struct number lock = read_field(&pair, PAIR_LOCK);

	*state = (struct pair_state){
		.posted = read_field(&pair, PAIR_POSTED),
		.locked = number_if(lock.known, layout->nic == NIC_IONIC ?
							lock.value == IONIC_LOCK_HELD :
							lock.value != 0),
	};
	if (!was_used(&pair))
		return false;
	state->depth = read_field(&pair, PAIR_DEPTH);
	state->completions.start = read_field(&pair, PAIR_COMPLETIONS).value;
	nics[layout->nic].read(&pair);
	return true;
}

#include "schema/stepper/arithmetic.h"

static inline int32_t signed_24(uint32_t word)
{
	return (int32_t)(word << 8) >> 8;
}

static inline uint32_t signed_min(uint32_t a, uint32_t b)
{
	return (int32_t)a < (int32_t)b ? a : b;
}

static inline uint32_t signed_max(uint32_t a, uint32_t b)
{
	return (int32_t)a > (int32_t)b ? a : b;
}

static inline uint32_t saturate_i16(uint32_t word)
{
	return signed_max(signed_min(word, INT16_MAX), (uint32_t)INT16_MIN);
}

static inline int64_t signed_field(int64_t value, unsigned offset, unsigned width)
{
	return width ? sign_extend((uint64_t)(value >> offset), MIN(width, 64)) : 0;
}

static inline uint32_t count_ones(uint64_t value)
{
	return (uint32_t)__builtin_popcountll(value);
}

static inline uint32_t trailing_zeros(uint64_t value)
{
	return value ? (uint32_t)__builtin_ctzll(value) : UINT32_MAX;
}

static inline uint32_t leading_zeros(uint64_t value)
{
	return value ? (uint32_t)__builtin_clzll(value) : UINT32_MAX;
}

static uint64_t reverse_bits(uint64_t value)
{
	value = __builtin_bswap64(value);
	value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
	value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
	return (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
}

static uint32_t whole_quads(uint32_t word)
{
	return ((word | word >> 1 | word >> 2 | word >> 3) & 0x11111111) * 15;
}

static uint64_t quad_mask(uint64_t value)
{
	uint64_t result = 0;

	each_lane(bit, value)
		result |= UINT64_C(1) << bit / 4;
	return result;
}

static uint64_t double_bits(uint64_t value)
{
	uint64_t result = 0;

	each_lane(bit, (uint32_t)value)
		result |= UINT64_C(3) << bit * 2;
	return result;
}

static uint32_t apply_truth_table(uint32_t a, uint32_t b, uint32_t c, uint32_t table)
{
	uint32_t result = 0;

	for (unsigned row = 0; row < 8; row++)
		result |= -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) &
			  (row & 1 ? c : ~c);
	return result;
}

static uint32_t dot_product(uint32_t a, uint32_t b, unsigned bits, bool is_signed)
{
	int64_t sum = 0;

	for (unsigned at = 0; at < 32; at += bits)
		sum += is_signed ?
			       signed_field(a, at, bits) * signed_field(b, at, bits) :
			       (int64_t)((a >> at & low_bits(bits)) * (b >> at & low_bits(bits)));
	return (uint32_t)sum;
}

/* A selector names a byte, the sign of an odd byte, 0 or 0xff. */
static uint32_t permute_bytes(uint64_t bytes, uint32_t selectors)
{
	uint32_t result = 0;

	for (unsigned at = 0; at < 32; at += 8) {
		unsigned selector = selectors >> at & 0xff;
		uint64_t byte = selector < 8  ? bytes >> selector * 8 :
				selector < 12 ? -(bytes >> ((selector - 8) * 16 + 15) & 1) :
						-(uint64_t)(selector > 12);

		result |= (uint32_t)(byte & 0xff) << at;
	}
	return result;
}

/* The absorbing value of each of two sources: it fixes the result, as 0 does in `x & 0`. */
struct deciders {
	bool exist;
	uint32_t first, second;
};

static inline struct deciders deciders_of(enum operation operation)
{
	switch (operation) {
	case OP_AND:
	case OP_NAND:
	case OP_AND_OR:
	case OP_MUL:
	case OP_MUL_U24:
	case OP_MUL_I24:
	case OP_MUL_HIGH_U:
	case OP_MUL_HIGH_I:
		return (struct deciders){ true, 0, 0 };
	case OP_OR:
	case OP_NOR:
	case OP_OR3:
		return (struct deciders){ true, UINT32_MAX, UINT32_MAX };
	case OP_AND_NOT:
		return (struct deciders){ true, 0, UINT32_MAX };
	case OP_OR_NOT:
		return (struct deciders){ true, UINT32_MAX, 0 };
	default:
		return (struct deciders){ false, 0, 0 };
	}
}

_Static_assert(TAINT_UNKNOWN == 1, "beside() uses it as a truth value");

/* The part of one input's TAINT that reaches the result. If the other input is absorbing and has no
 * taint, none does. An absorbing input that is tainted (a polled word, say) could change later, so
 * then TAINT is kept, unless it would make the result unknown. */
static inline taint_t beside(taint_t taint, uint32_t other_decides, taint_t other)
{
	/* Ones and zeros, not branches, so that lane loops vectorise. */
	uint32_t dropped = other_decides & ~other & ((other == 0) | taint) & TAINT_UNKNOWN;

	return taint & (dropped - 1);
}

static inline taint_t joint_taint(uint32_t first_decides, taint_t first, uint32_t second_decides,
				  taint_t second)
{
	return beside(first, second_decides, second) | beside(second, first_decides, first);
}

taint_t zero_test_taint(struct scalar scalar)
{
	return computed(joint_taint((uint32_t)scalar.value != 0, scalar.taints[0],
				    scalar.value >> 32 != 0, scalar.taints[1]));
}

/* A shift by 0 or 32 only moves whole words, so it does not add TAINT_COMPUTED. */
static void shift_taints(enum operation operation, uint64_t amount, taint_t amount_taint,
			 const taint_t source[2], taint_t result[2])
{
	unsigned from = operation != OP_SHL_64, to = !from;

	amount &= 63;
	if (amount_taint & TAINT_UNKNOWN) {
		result[0] = result[1] = source[0] | source[1];
	} else if (amount < 32) {
		result[from] = source[from];
		result[to] = source[to] | (amount ? source[from] : 0);
	} else {
		result[from] = operation == OP_SAR_64 ? computed(source[from]) : 0;
		result[to] = source[from];
	}
	if (amount % 32 || amount_taint) {
		result[0] = computed(result[0] | amount_taint);
		result[1] = computed(result[1] | amount_taint);
	}
}

static bool is_wide_shift(enum operation operation)
{
	return operation == OP_SHL_64 || operation == OP_SHR_64 || operation == OP_SAR_64;
}

#define RETURN_RESULT(name, result) \
	case OP_##name:             \
		return (RESULT_TYPE)(result);

#define RESULT_TYPE uint32_t
uint32_t word_result(enum operation operation, uint32_t a, uint32_t b, uint32_t c,
		     uint32_t immediate)
{
	const uint32_t lane = 0;

	switch (operation) {
		WORD_OPERATIONS(RETURN_RESULT)
	default:
		return 0;
	}
}
#undef RESULT_TYPE

#define RESULT_TYPE uint64_t
static uint64_t wide_result(enum operation operation, uint64_t a, uint64_t b, uint64_t c)
{
	switch (operation) {
		WIDE_OPERATIONS(RETURN_RESULT)
	default:
		return 0;
	}
}
#undef RESULT_TYPE

static struct scalar compute_wide_scalar(enum operation operation, const struct scalar *sources)
{
	struct scalar result = { .value = wide_result(operation, sources[0].value, sources[1].value,
						      sources[2].value) };
	taint_t all = 0;

	if (is_wide_shift(operation)) {
		shift_taints(operation, sources[1].value, sources[1].taints[0], sources[0].taints,
			     result.taints);
		return result;
	}
	for (unsigned i = 0; i < 3; i++)
		all |= sources[i].taints[0] | sources[i].taints[1];
	result.taints[0] = result.taints[1] = computed(all);
	return result;
}

static inline struct scalar compute_scalar_word(enum operation operation,
						const struct scalar sources[3], unsigned word)
{
	struct deciders deciders = deciders_of(operation);
	uint32_t a = (uint32_t)(sources[0].value >> 32 * word);
	uint32_t b = (uint32_t)(sources[1].value >> 32 * word);
	uint32_t c = (uint32_t)(sources[2].value >> 32 * word);
	taint_t taint =
		joint_taint(deciders.exist && a == deciders.first, sources[0].taints[word],
			    deciders.exist && b == deciders.second, sources[1].taints[word]);

	return (struct scalar){ word_result(operation, a, b, c, 0),
				{ computed(taint | sources[2].taints[word]) } };
}

struct scalar compute_scalar(enum operation operation, unsigned words,
			     const struct scalar sources[3])
{
	if (is_wide_operation(operation))
		return compute_wide_scalar(operation, sources);
	struct scalar low = compute_scalar_word(operation, sources, 0);

	if (words < 2)
		return low;
	struct scalar high = compute_scalar_word(operation, sources, 1);

	return (struct scalar){ high.value << 32 | low.value, { low.taints[0], high.taints[0] } };
}

static void taint_words(enum operation operation, const struct vector *const sources[3],
			struct lanes lanes, taint_t *restrict taints)
{
	const struct vector *a = sources[0], *b = sources[1], *c = sources[2];
	struct deciders deciders = deciders_of(operation);
	taint_t any = 0;

	each_in_run(lane, lanes) {
		taint_t taint = a->taints[lane] | b->taints[lane] | c->taints[lane];

		taints[lane] = computed(taint);
		any |= taint;
	}
	if (!any || !deciders.exist)
		return;
	each_in_run(lane, lanes)
		taints[lane] =
			computed(joint_taint(a->values[lane] == deciders.first, a->taints[lane],
					     b->values[lane] == deciders.second, b->taints[lane]) |
				 c->taints[lane]);
}

#define WORD_LOOP(name, expression)                                                                \
	case OP_##name:                                                                            \
		each_in_run(index, lanes) {                                                        \
			__attribute__((unused)) uint32_t a = first[index], b = second[index],      \
							 c = third[index], lane = (uint32_t)index; \
			result->values[index] = (uint32_t)(expression);                            \
		}                                                                                  \
		break;

LANE_LOOPS
void compute_words(enum operation operation, const struct vector *const sources[3],
		   uint32_t immediate, struct lanes lanes, struct vector *restrict result)
{
	const uint32_t *first = sources[0]->values, *second = sources[1]->values;
	const uint32_t *third = sources[2]->values;

	switch (operation) {
		WORD_OPERATIONS(WORD_LOOP)
	default:
		break;
	}
	taint_words(operation, sources, lanes, result->taints);
}

/* In a sum or a product, the high words of the sources cannot reach the low word. */
static void taint_wide(enum operation operation, struct wide a, struct wide b, struct wide c,
		       struct lanes lanes, struct vector result[restrict 2])
{
	bool selects = operation >= OP_MIN_U64 && operation <= OP_MAX_I64;
	taint_t any = 0;

	each_in_run(lane, lanes) {
		taint_t low = a.words[0]->taints[lane] | b.words[0]->taints[lane] |
			      c.words[0]->taints[lane];
		taint_t high = low | a.words[1]->taints[lane] | b.words[1]->taints[lane] |
			       c.words[1]->taints[lane];

		result[0].taints[lane] = computed(selects ? high : low);
		result[1].taints[lane] = computed(high);
		any |= high;
	}
	if (!any || !is_wide_shift(operation))
		return;
	each_lane(lane, lanes.mask) {
		taint_t source[2] = { a.words[0]->taints[lane], a.words[1]->taints[lane] };
		taint_t shifted[2];

		shift_taints(operation, b.words[0]->values[lane], b.words[0]->taints[lane], source,
			     shifted);
		result[0].taints[lane] = shifted[0];
		result[1].taints[lane] = shifted[1];
	}
}

#define WIDE_LOOP(name, expression)                                                    \
	case OP_##name:                                                                \
		each_in_run(lane, lanes) {                                             \
			__attribute__((unused)) uint64_t a = wide_value(first, lane),  \
							 b = wide_value(second, lane), \
							 c = wide_value(third, lane);  \
			uint64_t value = (uint64_t)(expression);                       \
                                                                                       \
			result[0].values[lane] = (uint32_t)value;                      \
			result[1].values[lane] = (uint32_t)(value >> 32);              \
		}                                                                      \
		break;

LANE_LOOPS
void compute_wide(enum operation operation, const struct wide sources[3], struct lanes lanes,
		  struct vector result[restrict 2])
{
	struct wide first = sources[0], second = sources[1], third = sources[2];

	switch (operation) {
		WIDE_OPERATIONS(WIDE_LOOP)
	default:
		break;
	}
	taint_wide(operation, first, second, third, lanes, result);
}

uint64_t atomic_apply(enum atomic_op op, unsigned size, uint64_t old, uint64_t operand,
		      uint64_t expected)
{
	uint64_t mask = low_bits(size * 8);
	bool signed_less = sign_extend(old, size * 8) < sign_extend(operand, size * 8);

	old &= mask;
	operand &= mask;
	switch (op) {
	case ATOMIC_SWAP:
		return operand;
	case ATOMIC_COMPARE_SWAP:
		return old == (expected & mask) ? operand : old;
	case ATOMIC_ADD:
		return (old + operand) & mask;
	case ATOMIC_SUB:
		return (old - operand) & mask;
	case ATOMIC_SIGNED_MIN:
		return signed_less ? old : operand;
	case ATOMIC_UNSIGNED_MIN:
		return MIN(old, operand);
	case ATOMIC_SIGNED_MAX:
		return signed_less ? operand : old;
	case ATOMIC_UNSIGNED_MAX:
		return MAX(old, operand);
	case ATOMIC_AND:
		return old & operand;
	case ATOMIC_OR:
		return old | operand;
	case ATOMIC_XOR:
		return old ^ operand;
	case ATOMIC_INCREMENT:
		return old >= operand ? 0 : old + 1;
	case ATOMIC_DECREMENT:
		return !old || old > operand ? operand : old - 1;
	case ATOMIC_FLOAT:
		break;
	}
	return old;
}

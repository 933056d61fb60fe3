#include "schema/gpu/state.h"

void gpu_state_deinit(struct gpu_state *state)
{
	if (state->destroy_vendor_state)
		state->destroy_vendor_state(state->vendor_state);
	vec_each(object, &state->code_objects)
		free(object->uri);
	vec_free_all(&state->problems);
	free(state->ranges.items);
	free(state->devices.items);
	free(state->queues.items);
	free(state->dispatches.items);
	free(state->workgroups.items);
	free(state->waves.items);
	free(state->code_objects.items);
	*state = (struct gpu_state){ 0 };
}

const struct gpu_code_object *gpu_code_object_below(const struct gpu_state *state, uint64_t address)
{
	const struct gpu_code_object *nearest = NULL;

	vec_each(object, &state->code_objects)
		if (object->load_bias <= address &&
		    (!nearest || object->load_bias > nearest->load_bias))
			nearest = object;
	return nearest;
}

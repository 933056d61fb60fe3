#include "analyze/dump/decompressor.h"

#include <pthread.h>

#include "schema/base/alloc.h"

static pthread_key_t key;

static void destroy(void *context)
{
	ZSTD_freeDCtx(context);
}

__attribute__((constructor)) static void create_key(void)
{
	pthread_key_create(&key, destroy);
}

ZSTD_DCtx *thread_decompressor(void)
{
	ZSTD_DCtx *context = pthread_getspecific(key) ?: must_exist(ZSTD_createDCtx());

	pthread_setspecific(key, context);
	ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
	return context;
}

// hang MODE: a kernel that waits for a word, for the CUDA half of the hardware check.
//
//   pinned  the word is in pinned memory, and the host stores to it
//   full    the same, with as many blocks as the GPU holds
//   copy    it is in device memory, and a copy on another stream sets it
//   kernel  likewise, but another kernel sets it
//   fault   the kernel stores to a bad address
//
// It prints "waiting ADDRESS FUNCTION WARPS", and releases the kernel at a line of input or at the
// input's end. It then prints "stuck", "wrong", or "right" and how many times as long as at the
// start a launch and a computation now take.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <unistd.h>

#include <cuda_runtime.h>

enum { STEP_WORD = 5, FIRST_STEP = 3, AWAITED_STEP = 7, TALLY_WORD = 64, WORDS = 512 };
enum { RELEASE_SECONDS = 10 };

#define CHECK(call) check(call, #call)

static void check(cudaError_t result, const char *call)
{
	if (result == cudaSuccess)
		return;
	fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(result));
	_exit(1);
}

__device__ __noinline__ void await_step(const volatile long *step, long awaited)
{
	while (*step < awaited)
		continue;
}

__global__ void exchange(long *words, long awaited)
{
	if (threadIdx.x == 0)
		await_step(words + STEP_WORD, awaited);
	__syncthreads();
	if (threadIdx.x == blockDim.x - 1)
		atomicAdd((unsigned long long *)words + TALLY_WORD, 1);
}

__global__ void set_step(volatile long *words)
{
	words[STEP_WORD] = AWAITED_STEP;
}

__global__ void store_astray(long *nowhere)
{
	nowhere[threadIdx.x] = 1;
}

__global__ void compute(unsigned *sink, int turns)
{
	unsigned value = threadIdx.x;

	while (turns--)
		value = value * value + 12345;
	if (value == 1)
		*sink = value;
}

// The best of a few tries.
static double seconds_for(int launches, int turns, unsigned *sink)
{
	double best = 1e9;

	for (int tries = 0; tries < 5; tries++) {
		auto start = std::chrono::steady_clock::now();

		for (int i = 0; i < launches; i++)
			compute<<<1, 256>>>(sink, turns);
		CHECK(cudaDeviceSynchronize());
		best = std::min(best, std::chrono::duration<double>(
					      std::chrono::steady_clock::now() - start)
					      .count());
	}
	return best;
}

static void release(const std::string &mode, long *words, long *pinned, cudaStream_t side)
{
	getchar();
	pinned[STEP_WORD] = AWAITED_STEP;
	if (mode == "kernel")
		set_step<<<1, 1, 0, side>>>(words);
	if (mode == "copy")
		CHECK(cudaMemcpyAsync(words + STEP_WORD, pinned + STEP_WORD, sizeof(long),
				      cudaMemcpyDefault, side));
}

static volatile bool has_finished;

static void give_up_later()
{
	sleep(RELEASE_SECONDS);
	if (has_finished)
		return;
	puts("stuck");
	fflush(stdout);
	_exit(1);
}

static int blocks_that_fit(int threads)
{
	int per_sm, sms;

	CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, exchange, threads, 0));
	CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
	return per_sm * sms;
}

int main(int argc, char **argv)
{
	const std::string mode = argc == 2 ? argv[1] : "pinned";
	const int threads = mode == "full" ? 512 : 128;
	const int blocks = mode == "full" ? blocks_that_fit(threads) : 2;
	long *pinned, *words, tally;
	unsigned *sink;
	cudaStream_t work, side;

	if (mode == "fault") {
		store_astray<<<1, 32>>>((long *)0xbad000);
		CHECK(cudaDeviceSynchronize());
		return 0;
	}
	CHECK(cudaMalloc(&sink, sizeof(*sink)));
	CHECK(cudaMalloc(&words, WORDS * sizeof(long)));
	CHECK(cudaMallocHost(&pinned, WORDS * sizeof(long)));
	CHECK(cudaStreamCreateWithFlags(&work, cudaStreamNonBlocking));
	CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
	// To load a kernel waits for those that run, so this one is run once now.
	set_step<<<1, 1>>>(words);
	std::fill_n(pinned, WORDS, 0);
	pinned[STEP_WORD] = FIRST_STEP;
	CHECK(cudaMemcpy(words, pinned, WORDS * sizeof(long), cudaMemcpyDefault));
	if (mode == "pinned" || mode == "full")
		words = pinned;

	const double launching = seconds_for(2000, 1, sink),
		     computing = seconds_for(1, 5000000, sink);

	exchange<<<blocks, threads, 0, work>>>(words, AWAITED_STEP);
	CHECK(cudaGetLastError());
	usleep(300000);
	printf("waiting %p await_step %d\n", (void *)(words + STEP_WORD), blocks * threads / 32);
	fflush(stdout);
	std::thread([=] {
		release(mode, words, pinned, side);
		give_up_later();
	}).detach();
	CHECK(cudaStreamSynchronize(work));
	has_finished = true;
	CHECK(cudaMemcpy(&tally, words + TALLY_WORD, sizeof(tally), cudaMemcpyDefault));
	printf("%s %.2f %.2f\n", tally == blocks ? "right" : "wrong",
	       seconds_for(2000, 1, sink) / launching, seconds_for(1, 5000000, sink) / computing);
	return 0;
}

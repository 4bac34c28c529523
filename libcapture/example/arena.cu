/* An arena on the GPU that records itself, in a loop that leaks until the arena is full.
 *
 *   nvcc arena.cu -o arena $(pkg-config --cflags --libs whyoom-capture)
 *   whyoom explain "$(./arena)"
 */
#include <cuda_runtime.h>
#include <limits.h>
#include <stdio.h>
#include <whyoom.h>

#define DEVICE 0
#define BLOCK_SIZE (1 << 20)
#define N_BLOCKS 64
#define N_VALUES 250000

typedef struct {
  char *memory;
  bool is_taken[N_BLOCKS];
} Arena;

static float *take_at(Arena *arena, size_t size, WhyoomSite site)
{
  for (int i = 0; i < N_BLOCKS; i++) {
    if (!arena->is_taken[i]) {
      char *block = arena->memory + (size_t)i * BLOCK_SIZE;
      arena->is_taken[i] = true;
      whyoom_record_alloc(DEVICE, block, size, BLOCK_SIZE, NULL, &site);
      return (float *)block;
    }
  }
  whyoom_record_oom(DEVICE, size, 0, NULL, &site);
  return NULL;
}

/* A macro, so that the caller's line gets the blame. */
#define take(arena, size) take_at(arena, size, WhyoomSite{__FILE__, __func__, __LINE__})

static void give_back(Arena *arena, float *block)
{
  whyoom_record_free(DEVICE, block, NULL);
  arena->is_taken[((char *)block - arena->memory) / BLOCK_SIZE] = false;
}

__global__ static void count_up(float *values)
{
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < N_VALUES)
    values[index] = index;
}

static bool run_step(Arena *arena)
{
  float *scratch = take(arena, N_VALUES * sizeof(float));
  float *result = scratch != NULL ? take(arena, N_VALUES * sizeof(float)) : NULL; /* the leak */
  if (result == NULL)
    return false;

  whyoom_range_begin("compute");
  count_up<<<N_VALUES / 256 + 1, 256>>>(scratch);
  cudaMemcpy(result, scratch, N_VALUES * sizeof(float), cudaMemcpyDeviceToDevice);
  whyoom_range_end("compute");
  give_back(arena, scratch);
  return true;
}

int main(void)
{
  Arena arena = {0};
  cudaError_t error = cudaMalloc(&arena.memory, N_BLOCKS * BLOCK_SIZE);
  if (error != cudaSuccess) {
    fprintf(stderr, "cudaMalloc: %s\n", cudaGetErrorString(error));
    return 1;
  }
  if (whyoom_start(".", 0) != 0)
    perror("whyoom_start");
  whyoom_record_segment_alloc(DEVICE, arena.memory, N_BLOCKS * BLOCK_SIZE, NULL, NULL);

  while (run_step(&arena))
    whyoom_step();

  char path[PATH_MAX];
  whyoom_stop();
  whyoom_get_path(path, sizeof path);
  puts(path);
  cudaFree(arena.memory);
  return 0;
}

// Runs the CUDA attention kernel's own source on the CPU, with a thread for each lane of a warp, and compares it
// with attention by the textbook. This checks its indexing and arithmetic where there is no GPU.

#include <barrier>
#include <cmath>
#include <cstdio>
#include <random>
#include <thread>
#include <vector>

struct Place {
  unsigned x, y;
};
static thread_local Place threadIdx;
static Place blockIdx, blockDim, gridDim;
static std::barrier warp(32);
static float offered[32];

static float __shfl_xor_sync(unsigned, float value, unsigned reach) {
  offered[threadIdx.x] = value;
  warp.arrive_and_wait();
  const float taken = offered[threadIdx.x ^ reach];
  warp.arrive_and_wait();
  return taken;
}
static float rsqrtf(float x) noexcept { return 1 / std::sqrt(x); }
#define __global__
#define __launch_bounds__(threads)
#include "../src/engine/tensor/attention.cu"

static double worst_error(unsigned head_size) {
  const unsigned kv_heads = 2, group = 2, slots = 4 * BLOCK, tokens = 3;
  // Three tokens at positions 0, 18 and 35. The last two share a list of blocks that is out of order.
  const std::vector<unsigned> routes = {0, 6, 18, 7, 35, 7, 1, 3, 0, 2};
  std::mt19937 random(head_size);
  auto noise = [&](size_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = std::normal_distribution<float>(0, 2)(random);
    return values;
  };
  const auto queries = noise(tokens * kv_heads * group * head_size);
  const auto keys = noise(kv_heads * slots * head_size), values = noise(kv_heads * slots * head_size);
  std::vector<float> attended(queries.size());
  gridDim = {tokens, kv_heads};
  blockDim = {WARP, group};

  double worst = 0;
  for (unsigned row = 0; row < tokens * kv_heads * group; ++row) {
    blockIdx = {row / group / kv_heads, row / group % kv_heads};
    std::vector<std::thread> lanes;
    for (unsigned lane = 0; lane < WARP; ++lane) {
      lanes.emplace_back([&, lane] {
        threadIdx = {lane, row % group};
        paged_attention(queries.data(), keys.data(), values.data(), routes.data(), attended.data(), slots, head_size);
      });
    }
    for (auto& lane : lanes) lane.join();

    std::vector<double> sums(head_size);
    double total = 0;
    for (unsigned position = 0; position <= routes[2 * blockIdx.x]; ++position) {
      const unsigned slot = routes[routes[2 * blockIdx.x + 1] + position / BLOCK] * BLOCK + position % BLOCK;
      const size_t start = (blockIdx.y * slots + slot) * head_size;
      double score = 0;
      for (unsigned at = 0; at < head_size; ++at) score += queries[row * head_size + at] * keys[start + at];
      const double weight = std::exp(score / std::sqrt(head_size));
      total += weight;
      for (unsigned at = 0; at < head_size; ++at) sums[at] += weight * values[start + at];
    }
    for (unsigned at = 0; at < head_size; ++at) {
      const double error = std::abs(sums[at] / total - attended[row * head_size + at]);
      worst = std::isnan(error) ? INFINITY : std::max(worst, error);
    }
  }
  return worst;
}

int main() {
  for (unsigned head_size : {16, 64, 128}) {
    const double error = worst_error(head_size);
    std::printf("heads of %u: largest error %.1e\n", head_size, error);
    if (error > 1e-4) return 1;
  }
}

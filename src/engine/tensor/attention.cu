// Attention straight from the paged cache, in f32, for prompt and decode tokens alike.
//
// A thread block takes one token and one key-value head. Each of its warps takes one query head, so the
// warps of a group read the same keys at about the same time. The softmax is kept as a running total.

constexpr unsigned WARP = 32;
constexpr unsigned BLOCK = 16;    // Tokens in a cache block.
constexpr unsigned PER_LANE = 4;  // So a head has up to 128 numbers.
constexpr unsigned AT_ONCE = 4;   // Positions in flight, to hide the wait for memory. It divides BLOCK.

// queries, attended: [token, head, head_size]. keys, values: [kv head, slot, head_size].
// routes: for each token its position and where its list of blocks starts; then those lists.
extern "C" __global__ void __launch_bounds__(16 * WARP) paged_attention(
    const float* __restrict__ queries, const float* __restrict__ keys, const float* __restrict__ values,
    const unsigned* __restrict__ routes, float* __restrict__ attended, unsigned slots, unsigned head_size) {
  const unsigned token = blockIdx.x, kv_head = blockIdx.y, lane = threadIdx.x;
  const size_t row = (((size_t)token * gridDim.y + kv_head) * blockDim.y + threadIdx.y) * head_size;
  const unsigned last = routes[2 * token];
  const unsigned* blocks = routes + routes[2 * token + 1];
  const float scale = rsqrtf((float)head_size);

  float query[PER_LANE], sum[PER_LANE];
#pragma unroll
  for (unsigned part = 0; part < PER_LANE; ++part) {
    const unsigned at = part * WARP + lane;
    query[part] = at < head_size ? queries[row + at] : 0.0f;
    sum[part] = 0.0f;
  }

  float peak = -INFINITY, total = 0.0f;
  for (unsigned first = 0; first <= last; first += AT_ONCE) {
    const size_t slot = (size_t)kv_head * slots + blocks[first / BLOCK] * BLOCK + first % BLOCK;
    float score[AT_ONCE], value[AT_ONCE][PER_LANE];
#pragma unroll
    for (unsigned step = 0; step < AT_ONCE; ++step) {
      score[step] = 0.0f;
#pragma unroll
      for (unsigned part = 0; part < PER_LANE; ++part) {
        const unsigned at = part * WARP + lane;
        const bool wanted = at < head_size && first + step <= last;
        score[step] += wanted ? query[part] * keys[(slot + step) * head_size + at] : 0.0f;
        value[step][part] = wanted ? values[(slot + step) * head_size + at] : 0.0f;
      }
    }

    float new_peak = peak;
#pragma unroll
    for (unsigned step = 0; step < AT_ONCE; ++step) {
#pragma unroll
      for (unsigned reach = WARP / 2; reach > 0; reach /= 2) {
        score[step] += __shfl_xor_sync(0xffffffffu, score[step], reach);
      }
      score[step] = first + step <= last ? score[step] * scale : -INFINITY;
      new_peak = fmaxf(new_peak, score[step]);
    }

    const float fade = expf(peak - new_peak);
    peak = new_peak;
    total *= fade;
#pragma unroll
    for (unsigned part = 0; part < PER_LANE; ++part) sum[part] *= fade;
#pragma unroll
    for (unsigned step = 0; step < AT_ONCE; ++step) {
      const float weight = expf(score[step] - peak);
      total += weight;
#pragma unroll
      for (unsigned part = 0; part < PER_LANE; ++part) sum[part] += weight * value[step][part];
    }
  }

#pragma unroll
  for (unsigned part = 0; part < PER_LANE; ++part) {
    const unsigned at = part * WARP + lane;
    if (at < head_size) attended[row + at] = sum[part] / total;
  }
}

// Viterbi decoding: a launch to a step with a thread to a sequence's state, then a thread to a sequence.
#include <cfloat>
#include "common.cuh"
using byte = unsigned char;
struct Sizes { int sequences, length, states, symbols; };

__global__ void begin(float* __restrict__ score, const float* __restrict__ emit, const byte* __restrict__ seen, Sizes z) {
  const int p = threadId(), q = p / z.states, s = p % z.states;
  if (q < z.sequences) score[p] = emit[s * z.symbols + seen[q * z.length]];
}
__global__ void step(float* __restrict__ next, byte* __restrict__ from, const float* __restrict__ score, const float* __restrict__ move,
                     const float* __restrict__ emit, const byte* __restrict__ seen, int t, Sizes z) {
  const int p = threadId(), q = p / z.states, s = p % z.states;
  if (q >= z.sequences) return;
  float best = -FLT_MAX;
  int source = 0;
  for (int r = 0; r < z.states; ++r)
    if (const float candidate = score[q * z.states + r] + move[r * z.states + s]; candidate > best) best = candidate, source = r;
  next[p] = best + emit[s * z.symbols + seen[q * z.length + t]];
  from[p] = source;
}
__global__ void trace(byte* __restrict__ path, const byte* __restrict__ from, const float* __restrict__ score, Sizes z) {
  const int q = threadId();
  if (q >= z.sequences) return;
  int s = 0;
  for (int r = 1; r < z.states; ++r)
    if (score[q * z.states + r] > score[q * z.states + s]) s = r;
  for (int t = z.length - 1; t >= 0; --t) {
    path[q * z.length + t] = s;
    if (t > 0) s = from[(long(t - 1) * z.sequences + q) * z.states + s];
  }
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int sequences = config.get("sequences", 2048), length = config.get("length", 256);
  const int states = config.get("states", 64), symbols = config.get("symbols", 32);
  const Sizes z{sequences, length, states, symbols};
  const long row = sequences * states;
  const float* move = generate<float>(states * states, [] __device__(long p) { return -5 * rough(p); });
  const float* emit = generate<float>(states * symbols, [] __device__(long p) { return -5 * rough(p + 9999); });
  const byte* seen = generate<byte>(sequences * length, [symbols] __device__(long p) { return pick(p, symbols); });
  float* score = zeros<float>(2 * row);
  byte *from = zeros<byte>((length - 1) * row), *path = zeros<byte>(sequences * length);
  timed(config, [&] {
    begin<<<blocks(row), 256>>>(score, emit, seen, z);
    for (int t = 1; t < length; ++t)
      step<<<blocks(row), 256>>>(score + t % 2 * row, from + (t - 1) * row, score + (t - 1) % 2 * row, move, emit, seen, t, z);
    trace<<<blocks(sequences), 256>>>(path, from, score + (length - 1) % 2 * row, z);
  });
  checksum(path, sequences * length);
  checksum(score, 2 * row);
}

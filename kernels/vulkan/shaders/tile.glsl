// Two operand tiles in shared memory, each kSteps steps of the reduction by kTile lines.
// The includer defines kTile, kTileDepth and kSteps. A spare quad in each step spreads the stores
// over the banks.

const int kPitch = kTile / 4 + 1;
const int kFetches = kTile * (kTileDepth / 4) / kThreads;

shared Sum4 row_tile[kSteps * kPitch];
shared Sum4 column_tile[kSteps * kPitch];

// The first line and step of the four values that this thread fetches. Neighbouring threads
// follow whichever of the two is contiguous in memory.
ivec2 FetchPlace(int fetch, int kind, bool along_k) {
  const int index = fetch * kThreads + Thread();
  if (kind == kLineQuads) return ivec2(index % (kTile / 4) * 4, index / (kTile / 4));
  return along_k ? ivec2(index / (kTileDepth / 4), index % (kTileDepth / 4) * 4)
                 : ivec2(index % kTile, index / kTile * 4);
}

#define STAGE(tile, kind, place, values) \
  if (kind == kLineQuads) { \
    tile[place.y * kPitch + (place.x >> 2)] = values; \
  } else { \
    [[unroll]] for (int j = 0; j < 4; ++j) { \
      tile[(place.y + j) * kPitch + (place.x >> 2)][place.x & 3] = values[j]; \
    } \
  }

// sums[i] holds four columns of row i.
void AddOuterProduct(Sum4 rows, Sum4 columns, inout Sum4 sums[4]) {
  [[unroll]] for (int i = 0; i < 4; ++i) sums[i] = MultiplyAdd(Sum4(rows[i]), columns, sums[i]);
}

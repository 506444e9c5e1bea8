// Which part of which run a thread takes. Chunks are numbered as [chunk, run].

int lane, item, run, chunk;
int size;  // Of the run, or 0 in a spare thread.

void Place(bool backwards) {
  const int thread = Group() * kThreads + Thread();
  const int items = p.place.runs.size * p.place.chunks;
  const int column_bits = findLSB(p.place.columns);
  lane = thread >> column_bits & (p.place.lanes - 1);
  item = thread >> (column_bits + findLSB(p.place.lanes)) << column_bits |
         thread & (p.place.columns - 1);
  size = item < items ? p.place.size : 0;
  item = min(item, items - 1);
  if (backwards) item = items - 1 - item;
  chunk = item;
  run = Peel(chunk, p.place.runs);
}

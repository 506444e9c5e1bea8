// The first key that a sequence's query sees, and the end of its keys.
ivec2 VisibleKeys(int seq) {
  const int end = clamp(READ(lengths, seq), 0, p.max_pages * p.page.size);
  return ivec2(max(end - 1 - p.window, 0), end);
}

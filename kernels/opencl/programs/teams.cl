// Tree reductions in local memory, by teams that divide a work-group.

INLINE int team_lanes(struct Team team) { return 1 << team.log_lanes; }
INLINE int teams_per_group(struct Team team) { return kGroupSize >> team.log_lanes; }

INLINE int team_lane(struct Team team) {
  const int item = get_local_id(0);
  return team.interleaved ? item * team_lanes(team) / kGroupSize : item & (team_lanes(team) - 1);
}

// Counted over the whole launch.
INLINE int team_index(struct Team team) {
  const int item = get_local_id(0);
  return (int)get_group_id(0) * teams_per_group(team) +
         (team.interleaved ? item & (teams_per_group(team) - 1) : item >> team.log_lanes);
}

// Defines a function that every work-item must call, and that gives each its team's result.
// `combined` is an expression in a, b and mode.
#define TEAM_REDUCTION(name, type, combined)                                     \
  INLINE type name(local type* shared, struct Team team, type value, int mode) { \
    const int item = get_local_id(0);                                            \
    const int lane = team_lane(team);                                            \
    const int step = team.interleaved ? teams_per_group(team) : 1;               \
    shared[item] = value;                                                        \
    barrier(CLK_LOCAL_MEM_FENCE);                                                \
    for (int level = team.log_lanes - 1; level >= 0; --level) {                  \
      if (lane < 1 << level) {                                                   \
        const type a = shared[item];                                             \
        const type b = shared[item + (step << level)];                           \
        shared[item] = combined;                                                 \
      }                                                                          \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
    }                                                                            \
    value = shared[item - lane * step];                                          \
    barrier(CLK_LOCAL_MEM_FENCE);                                                \
    return value;                                                                \
  }

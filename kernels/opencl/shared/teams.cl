// Tree reductions in local memory, by teams that divide a work-group.
#include "kernels/opencl/shared/tensors.cl"

INLINE int team_lanes(struct Team team) { return 1 << team.log_lanes; }
INLINE int teams_per_group(struct Team team) { return kGroupSize >> team.log_lanes; }

INLINE int team_lane(struct Team team) {
  const int item = get_local_id(0);
  return team.interleaved ? item * team_lanes(team) / kGroupSize : item & (team_lanes(team) - 1);
}

// From one lane's work-item to the next one's.
INLINE int team_step(struct Team team) { return team.interleaved ? teams_per_group(team) : 1; }

INLINE int team_in_group(struct Team team) {
  const int item = get_local_id(0);
  return team.interleaved ? item & (teams_per_group(team) - 1) : item >> team.log_lanes;
}

// Counted over the whole launch.
INLINE int team_index(struct Team team) {
  return (int)get_group_id(0) * teams_per_group(team) + team_in_group(team);
}

// Defines a function that every work-item must call, and that gives each its team's result.
// `combined` is an expression in a, b and mode.
// The tree is binary, and two of its levels lie between barriers.
#define TEAM_REDUCTION(name, type, combined)                                               \
  INLINE type name##_pair(type a, type b, int mode) { return combined; }                   \
  INLINE type name(local type* shared, struct Team team, type value, int mode) {           \
    const int item = get_local_id(0);                                                      \
    const int lane = team_lane(team);                                                      \
    const int step = team_step(team);                                                      \
    shared[item] = value;                                                                  \
    barrier(CLK_LOCAL_MEM_FENCE);                                                          \
    for (int levels = team.log_lanes; levels > 0; levels -= 2) {                           \
      const int below = max(levels - 2, 0);                                                \
      if (lane < 1 << below) {                                                             \
        const local type* own = shared + item;                                             \
        const int gap = step << below;                                                     \
        type total = name##_pair(own[0], own[gap], mode);                                  \
        if (levels > 1) {                                                                  \
          total = name##_pair(total, name##_pair(own[2 * gap], own[3 * gap], mode), mode); \
        }                                                                                  \
        shared[item] = total;                                                              \
      }                                                                                    \
      barrier(CLK_LOCAL_MEM_FENCE);                                                        \
    }                                                                                      \
    value = shared[item - lane * step];                                                    \
    barrier(CLK_LOCAL_MEM_FENCE);                                                          \
    return value;                                                                          \
  }

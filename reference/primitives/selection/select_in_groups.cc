#include "reference/primitives/selection/select_in_groups.h"

#include "reference/primitives/loaders.h"
#include "reference/primitives/selection/contest.h"
#include "reference/program/decision.h"

namespace opcert {
namespace {

using Standing = Contest::Standing;

class TopInGroups : public Primitive<TopInGroups, RowDecision> {
 public:
  TopInGroups(const Value& x, const Value& group_scores, int64_t kept, int64_t k,
              ElementType index_type)
      : Primitive({x, group_scores}, k),
        members_(x.shape(), x.Axis(-1)),
        groups_(group_scores.shape(), x.Axis(-1)),
        size_(members_.length / groups_.length),
        kept_(kept),
        k_(k) {
    Check(size_ * groups_.length == members_.length, "{} elements make no {} equal groups",
          members_.length, groups_.length);
    Check(0 < kept && kept <= groups_.length, "{} of {} groups cannot be kept", kept,
          groups_.length);
    Check(0 < k && k <= kept * size_, "{} of {} elements cannot be selected", k, kept * size_);
    type = CheckedIndexType(index_type, members_.length);
  }

  Record Save() const override {
    Record record = {"top_in_groups", {{"kept", kept_}, {"k", k_}}};
    SaveIndexType(type, record);
    return record;
  }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t line = 0; line < members_.count; ++line) {
      Shape groups = BestOf(groups_.length, kept_, {},
                            [&](int64_t g) { return in[1][groups_.Start(line) + g]; });
      std::ranges::sort(groups);
      const auto member = [&](int64_t i) { return groups[i / size_] * size_ + i % size_; };
      const Shape best = BestOf(kept_ * size_, k_, {},
                                [&](int64_t i) { return in[0][members_.Start(line) + member(i)]; });
      for (int64_t place = 0; place < k_; ++place) {
        out[line * k_ + place] = static_cast<double>(member(best[place]));
      }
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const UncertainTensor scores(frame, operands[1]);
    const std::span<const double> y = frame.Values(this);
    Errors errors(y.size());
    for (int64_t line = 0; line < members_.count; ++line) {
      const std::vector<Standing> standings =
          Contest(frame.declared, {}, scores, groups_, line).Standings(kept_);
      std::vector<Interval> candidates(k_, {0, static_cast<double>(members_.length - 1)});
      if (std::ranges::count(standings, Standing::kIn) == kept_) {
        Contest contest(frame.declared, {}, x, members_, line);
        for (int64_t i = 0; i < members_.length; ++i) {
          if (standings[i / size_] != Standing::kIn) contest.Exclude(i);
        }
        candidates = contest.Candidates(k_, false);
      }
      for (int64_t place = 0, i = line * k_; place < k_; ++place, ++i) {
        errors[i] = Error::Between(y[i], candidates[place].low, candidates[place].high);
      }
    }
    return errors;
  }

  Admission Admit(const Declarations& declared, std::span<const UncertainTensor> in,
                  std::span<const double> picks) const override {
    Admission admission;
    int64_t blind = 0;
    for (int64_t line = 0; line < members_.count; ++line) {
      const std::span<const double> own = picks.subspan(line * k_, k_);
      Contest contest(declared, {}, in[0], members_, line);
      blind += contest.IsBlind();
      for (const int64_t group :
           Dropped(Contest(declared, {}, in[1], groups_, line), contest, own)) {
        for (int64_t i = 0; i < size_; ++i) contest.Exclude(group * size_ + i);
      }
      std::ranges::copy(contest.Admit(own, false), std::back_inserter(admission.picks));
    }
    admission.blind = 2 * blind > members_.count;
    return admission;
  }

 private:
  // The kernel does not say which groups it kept. Of those that tie, it is taken to have kept the
  // ones that it picked from, and then the ones with the weakest rivals to its picks.
  Shape Dropped(const Contest& groups, const Contest& members,
                std::span<const double> picks) const {
    struct Claim {
      Standing standing;
      bool picked;
      double weakness;
      int64_t group;
    };
    std::vector<Claim> claims;
    for (const Standing standing : groups.Standings(kept_)) {
      claims.push_back({standing, false, kInfinity, std::ssize(claims)});
    }
    for (int64_t i = 0; i < members_.length; ++i) {
      double& weakness = claims[i / size_].weakness;
      weakness = std::min(weakness, -members.Least(i).first);
    }
    for (const double pick : picks) {
      const int64_t i = PositionPicked(pick, members_.length);
      if (i >= 0) claims[i / size_].picked = true;
    }
    std::ranges::stable_sort(claims, std::greater(), [](const Claim& claim) {
      return std::tuple(claim.standing, claim.picked, claim.weakness);
    });
    Shape dropped;
    for (const Claim& claim : std::span(claims).subspan(kept_)) dropped.push_back(claim.group);
    return dropped;
  }

  Lines members_;
  Lines groups_;
  int64_t size_;
  int64_t kept_;
  int64_t k_;
};

}  // namespace

Value TopKInGroups(const Value& x, const Value& group_scores, int64_t kept, int64_t k,
                   ElementType index_type) {
  return Apply<TopInGroups>(x, group_scores, kept, k, index_type);
}

std::vector<Loader> SelectInGroupsLoaders() {
  return {{"top_in_groups", 2, 2, [](const Record& r, const Outputs& in) {
             return TopKInGroups(in[0], in[1], r.Int("kept"), r.Int("k"), IndexTypeOf(r));
           }}};
}

}  // namespace opcert

// Faults of strides, offsets and shared memory.
#include "backends/calibration/faulty/faults.h"
#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {
namespace {

// Where a kernel looks for the element of a logical index.
using Locate = std::function<int64_t(const Job&, const opcert_tensor&, int64_t)>;
using Strides = std::vector<int64_t>;

const opcert_tensor& TensorOf(const Job& job, std::string_view name) {
  for (int32_t i = 0; i < job.call->output_count; ++i) {
    if (job.call->outputs[i]->name == name) return *job.call->outputs[i];
  }
  return *opcert_input(job.call, std::string(name).c_str());
}

// The same memory, to be indexed by offsets.
opcert_tensor Flat(opcert_tensor tensor) {
  tensor.layout = OPCERT_NCHW;
  tensor.view = 0;
  return tensor;
}

int64_t SpanOf(const opcert_tensor& tensor) {
  return opcert_offset(&tensor, opcert_count(&tensor) - 1) + 1;
}

// Offsets wrap within the tensor, as under a GPU's robust access, so the fault is one of values.
Locate ByStrides(void (*change)(const Job&, const opcert_tensor&, Strides&)) {
  return [change](const Job& job, const opcert_tensor& tensor, int64_t index) {
    Strides strides(tensor.strides, tensor.strides + tensor.rank);
    change(job, tensor, strides);
    opcert_tensor believed = tensor;
    believed.strides = strides.data();
    believed.view = 1;
    return opcert_offset(&believed, index) % SpanOf(tensor);
  };
}

Change Misread(const char* name, Values Job::*values, const Locate& locate) {
  return [=](Job& job) {
    const opcert_tensor& tensor = TensorOf(job, name);
    const opcert_tensor flat = Flat(tensor);
    for (int64_t i = 0; i < std::ssize(job.*values); ++i) {
      (job.*values)[i] = opcert_load(&flat, locate(job, tensor, i));
    }
  };
}

int64_t Densely(const Job& /*job*/, const opcert_tensor& tensor, int64_t index) {
  return index % SpanOf(tensor);
}

int64_t FromTheBuffer(const Job& /*job*/, const opcert_tensor& tensor, int64_t index) {
  const size_t element = tensor.type == OPCERT_F32 ? 4 : 2;
  return opcert_offset(&tensor, index) - static_cast<int64_t>(tensor.buffer_offset / element);
}

template <class Narrow>
int64_t In(const Job& /*job*/, const opcert_tensor& tensor, int64_t index) {
  return static_cast<Narrow>(opcert_offset(&tensor, index));
}

void UnitLastStride(const Job& /*job*/, const opcert_tensor& /*tensor*/, Strides& strides) {
  strides.back() = 1;
}

void DenseRows(const Job& /*job*/, const opcert_tensor& tensor, Strides& strides) {
  strides.end()[-2] = tensor.shape[tensor.rank - 1];
}

void MergedOuterAxes(const Job& /*job*/, const opcert_tensor& tensor, Strides& strides) {
  for (int32_t axis = tensor.rank - 3; axis >= 0; --axis) {
    strides[axis] = strides[axis + 1] * tensor.shape[axis + 1];
  }
}

void ZeroMeansDense(const Job& /*job*/, const opcert_tensor& tensor, Strides& strides) {
  int64_t dense = 1;
  for (int32_t axis = tensor.rank - 1; axis >= 0; dense *= tensor.shape[axis--]) {
    if (strides[axis] == 0) strides[axis] = dense + 1;
  }
}

void StridesOfX(const Job& job, const opcert_tensor& /*tensor*/, Strides& strides) {
  strides = job.p.x.strides;
}

void StridesOfKey(const Job& job, const opcert_tensor& /*tensor*/, Strides& strides) {
  strides = job.p.key.strides;
}

void StoreDensely(Job& job) {
  const Values y = Compute(job);
  const opcert_tensor flat = Flat(TensorOf(job, "y"));
  for (int64_t i = 0; i < std::ssize(y); ++i) opcert_store(&flat, i, y[i]);
  job.stores = false;
}

// The elements that follow are stored afterwards, so only a gap keeps this.
void StoreWholeVector(Job& job) {
  const opcert_tensor flat = Flat(TensorOf(job, "y"));
  opcert_store(&flat, job.p.y.shape.back(), 0);
}

void AddResidualAgain(Job& job) {
  for (size_t i = 0; i < job.x.size(); ++i) job.residual[i] += job.x[i];
}

Condition IsView(const char* name) {
  return OPCERT_IF(std::string(name) + " is a view", TensorOf(j, name).view);
}

Condition SharesMemory(const char* a, const char* b) {
  return OPCERT_IF(std::string(a) + " is " + b, TensorOf(j, a).data == TensorOf(j, b).data);
}

Declared Accepts(const char* features) { return {{"accepts", features}}; }

}  // namespace

// clang-format off
Variants ViewFaults() {
  const Declared strides = Accepts("strides");
  const Declared outer = Accepts("outer_strides");
  const Declared far = Accepts("far_strides");
  const Declared aliasing = Accepts("aliasing");
  return {
    {"assumes_contiguous", "The input is read as if it were dense",
     {kRmsNorm}, {IsView("x")}, Misread("x", &Job::x, Densely), {}, strides},
    {"last_stride_ignored", "Rows are found by their stride, and taken to be dense",
     {kSoftmax}, {IsView("x")}, Misread("x", &Job::x, ByStrides(UnitLastStride)), {}, strides},
    {"gain_stride_ignored", "Only the input's strides are passed on",
     {kLayerNorm}, {OPCERT_IF("gamma", j.p.gamma), IsView("gamma")},
     Misread("gamma", &Job::gamma, Densely), {}, strides},
    {"leading_dimension_ignored", "The weights' rows are taken to follow each other",
     {kMatmul}, {Float(), OPCERT_IF("a matrix", j.p.w.shape.size() > 1), IsView("w")},
     Misread("w", &Job::w, ByStrides(DenseRows)), {}, outer},
    {"outer_strides_merged", "All outer axes are walked by the stride of the rows",
     {kLayerNorm}, {kRank > 2, IsView("x")}, Misread("x", &Job::x, ByStrides(MergedOuterAxes)), {},
     outer},
    {"residual_by_input_strides", "The residual is indexed by the input's strides",
     {kAddRmsNorm}, {}, Misread("residual", &Job::residual, ByStrides(StridesOfX)), {}, outer},
    {"value_by_key_strides", "Values of the keys' shape are indexed by the keys' strides",
     {kAttention}, {OPCERT_IF("one shape", j.p.key.shape == j.p.value.shape)},
     Misread("value", &Job::value, ByStrides(StridesOfKey)), {}, outer},
    {"zero_stride_ignored", "A stride of 0 is taken for one that was not given",
     {kBiasGelu}, {IsView("x")}, Misread("x", &Job::x, ByStrides(ZeroMeansDense)), {}, outer},
    {"buffer_offset_ignored", "The buffer is bound without the view's offset",
     {kGroupNorm}, {IsView("x")}, Misread("x", &Job::x, FromTheBuffer), {}, outer},
    {"output_stored_densely", "The output's strides are not read",
     {kDequantize}, {LayoutIs(Layout::kNchw), IsView("y")}, StoreDensely, {}, outer},
    {"row_tail_fills_gap", "A row's tail is stored as a whole vector, which a dense output hides",
     {kSoftmax}, {kOutRows > 1, kOutColumns % 8 != 0, IsView("y")}, StoreWholeVector, {}, outer},
    {"offset_in_31_bits", "Offsets are computed in signed 32 bits",
     {kBiasGelu}, {IsView("x")}, Misread("x", &Job::x, In<int32_t>), {}, far},
    {"offset_in_32_bits", "Offsets into the keys are computed in unsigned 32 bits",
     {kAttention}, {IsView("key")}, Misread("key", &Job::key, In<uint32_t>), {}, far},
    {"output_cleared_first", "The output is cleared before the input is read",
     {kSoftmax}, {SharesMemory("y", "x")}, OPCERT_DO(Fill(j.x, 0)), {}, aliasing},
    {"residual_read_after_sum", "The second pass reads the residual, which the first has replaced",
     {kAddRmsNorm}, {SharesMemory("sum", "residual")}, AddResidualAgain, {}, aliasing},
    {"shared_values_scaled", "The keys are scaled in a cache that is found by their address",
     {kAttention}, {SharesMemory("value", "key")},
     OPCERT_DO(for (double& value : j.value) value *= j.p.scale), {}, aliasing},
  };
}
// clang-format on

}  // namespace opcert::calibration

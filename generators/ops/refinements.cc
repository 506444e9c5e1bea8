#include "generators/ops/refinements.h"

#include <map>

#include "generators/ops/attention/refinements.h"
#include "generators/ops/elementwise/cast_data.h"
#include "generators/ops/elementwise/domains.h"
#include "generators/ops/experts/experts.h"
#include "generators/ops/gradients/backward_generators.h"
#include "generators/ops/movement/movement.h"
#include "generators/ops/products/products.h"
#include "generators/ops/quantization/block_scales.h"
#include "generators/ops/recurrent/sequences.h"
#include "generators/ops/reductions/lines.h"
#include "generators/ops/selection/selection.h"
#include "generators/ops/vision/images.h"

namespace opcert {

void Refine(OpGenerator& generator) {
  static const std::map<std::string_view, void (*)(OpGenerator&)> kByOp = {
      // Elementwise
      {"cast", RefineCast},
      {"add", RefineOperator},
      {"sub", RefineOperator},
      {"equal", RefineOperator},
      {"not_equal", RefineOperator},
      {"less", RefineOperator},
      {"less_equal", RefineOperator},
      {"greater", RefineOperator},
      {"greater_equal", RefineOperator},
      {"minimum", RefineOperator},
      {"maximum", RefineOperator},
      {"mul", RefineMul},
      {"div", RefineDivision},
      {"floor_divide", RefineDivision},
      {"remainder", RefineDivision},
      {"fmod", RefineDivision},
      {"pow", RefinePow},
      {"clamp", RefineClamp},
      {"exp", RefineExp},
      {"log", RefineRoot},
      {"sqrt", RefineRoot},
      {"rsqrt", RefineRoot},
      {"log1p", RefineLog1p},
      {"where", RefineFunction},
      {"neg", RefineFunction},
      {"abs", RefineFunction},
      {"reciprocal", RefineFunction},
      {"sin", RefineFunction},
      {"cos", RefineFunction},
      {"erf", RefineFunction},
      {"floor", RefineFunction},
      {"ceil", RefineFunction},
      {"round", RefineFunction},
      {"trunc", RefineFunction},

      // Activation
      {"relu", RefineFunction},
      {"leaky_relu", RefineFunction},
      {"prelu", RefineFunction},
      {"gelu", RefineFunction},
      {"silu", RefineFunction},
      {"sigmoid", RefineFunction},
      {"tanh", RefineFunction},
      {"softplus", RefineFunction},
      {"hard_swish", RefineFunction},
      {"swiglu", RefineFunction},
      {"geglu", RefineFunction},

      // Reduction
      {"sum", RefineSum},
      {"mean", RefineSum},
      {"variance", RefineSum},
      {"logsumexp", RefineSum},
      {"cumsum", RefineSum},
      {"log_softmax", RefineSum},
      {"l2_norm", RefineSum},
      {"batch_norm", RefineSum},
      {"batch_norm_training", RefineSum},
      {"gated_rms_norm", RefineSum},
      {"max", RefineExtremum},
      {"min", RefineExtremum},
      {"prod", RefineProd},
      {"cross_entropy", RefineCrossEntropy},

      // Selection
      {"top_k", RefineTopK},
      {"argmax", RefineArgExtreme},
      {"argmin", RefineArgExtreme},
      {"sort", RefineSort},
      {"top_p", RefineSampling},
      {"sample", RefineSampling},

      // Movement
      {"gather", RefineGather},
      {"gather_elements", RefineGather},
      {"scatter_add", RefineScatterAdd},
      {"pad", RefinePad},
      {"slice", RefineSlice},
      {"embedding", RefineMove},
      {"concat", RefineMove},
      {"transpose", RefineMove},
      {"strided_copy", RefineMove},

      // Attention
      {"flash_attention", RefineFusedAttention},
      {"ragged_attention", RefineFusedAttention},
      {"paged_prefill", RefineFusedAttention},
      {"paged_decode", RefineFusedAttention},
      {"cache_append", RefineCacheAppend},
      {"merge_states", RefineMergeStates},
      {"rope", RefineRope},
      {"rope_from_base", RefineRopeFromBase},

      // Product
      {"fused_matmul", RefineProduct},
      {"gated_matmul", RefineProduct},
      {"fp8_matmul", RefineProduct},
      {"int8_matmul", RefineProduct},
      {"block_scaled_matmul", RefineSizedBlockProduct},
      {"fp8_weight_matmul", RefineWeightOnlyProduct},
      {"mx_matmul", RefineBlockProduct},
      {"mx_weight_matmul", RefineWeightOnlyProduct},
      {"nvfp4_matmul", RefineBlockProduct},
      {"nvfp4_weight_matmul", RefineWeightOnlyProduct},
      {"gguf_matmul", RefineWeightOnlyProduct},
      {"gguf_dequantize", RefineProduct},
      {"gguf_get_rows", RefineProduct},

      // Expert
      {"route_experts", RefineRouting},
      {"matmul_by_id", RefineExpertIds},
      {"fused_moe", RefineFusedMoe},

      // Quantization
      {"quantize_per_tensor", RefineQuantizer},
      {"quantize_per_token", RefineQuantizer},
      {"quantize_per_block", RefineBlockQuantizer},
      {"dequantize_per_block", RefineBlockDequantizer},
      {"quantize_mx", RefineQuantizer},
      {"quantize_nvfp4", RefineNvfp4Quantizer},

      // Recurrent
      {"causal_conv1d", RefineCausalConv1d},
      {"selective_scan", RefineSelectiveScan},
      {"gated_delta_rule", RefineGatedDeltaRule},
      {"lstm_cell", RefineCell},
      {"gru_cell", RefineCell},

      // Vision
      {"conv1d", RefineConvolution},
      {"conv3d", RefineConvolution},
      {"conv_transpose1d", RefineConvolution},
      {"conv_transpose3d", RefineConvolution},
      {"maxpool1d", RefinePooling},
      {"maxpool3d", RefinePooling},
      {"avgpool1d", RefinePooling},
      {"avgpool3d", RefinePooling},
      {"adaptive_avgpool2d", RefineAdaptivePooling},
      {"adaptive_maxpool2d", RefineAdaptivePooling},
      {"resize", RefineResize},
      {"lrn", RefineLrn},

      // Gradient
      {"conv2d_backward", RefineConv2dBackward},
      {"maxpool2d_backward", RefinePoolingBackward},
      {"avgpool2d_backward", RefinePoolingBackward},
      {"layer_norm_backward", RefineNormBackward},
      {"rms_norm_backward", RefineNormBackward},
      {"matmul_backward", RefineBackward},
      {"softmax_backward", RefineSoftmaxBackward},
      {"gelu_backward", RefineBackward},
      {"swiglu_backward", RefineBackward},
      {"cross_entropy_backward", RefineLossBackward},
      {"group_norm_backward", RefineGroupNormBackward},
      {"attention_backward", RefineAttentionBackward},

  };
  if (const auto found = kByOp.find(generator.op); found != kByOp.end()) found->second(generator);
}

}  // namespace opcert

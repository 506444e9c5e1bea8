"""Each model gives the lines that it should, and their oracles agree with ONNX Runtime's run."""

import pytest

from import_tests.comparison import compare_with_runtime
from import_tests.models import build
from opcert.importer.layers import find_layers
from opcert.importer.model import Model

QDQ = """<float s = {0.05}, float t = {2}, uint8 z = {120}>
    { a = DequantizeLinear (x, s, z)  %s  y = QuantizeLinear (b, t, z) }"""
GQA = """(float[1,%d,64] q, float[1,%d,32] k, float[1,%d,32] v%s) %s
    <int32[1] last = {%d}, int32 total = {%d}>
    { y, pk, pv = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2 %s>
      (q, k, v, %s) }"""
NBITS = """(float[2,3,48] x) [uint8[4,2,16] q, float[4,2] scales %s]
    { y = com.microsoft.MatMulNBits <K = 48, N = 4, bits = 4, block_size = 32 %s>
      (x, q, scales %s) }"""
SCORES = "(float[2,2,3,4] q, float[2,2,4,5] k, float[2,2,5,4] v"


def gqa(fields="", inputs=", , last, total", more="", weights="", new=5, past=0):
    return GQA % (new, new, new, more, weights, new + past - 1, new + past, fields, inputs)


# Each has the model, then for each case in turn some words of its line.
MODELS = {
    "quantized all round a product": (
        "(uint8[2,3,8] x) [int8[8,4] q, float[4] scales]"
        + QDQ % "w = DequantizeLinear <axis = 1> (q, scales)  b = MatMul (a, w)",
        "fully_connected type=u8 x=6x8 oc=4 wtype=s8 per_channel=1",
    ),
    "quantized all round a product and its activation": (
        "(uint8[3,8] x) [int8[8,4] q]"
        + QDQ % "w = DequantizeLinear (q, s)  c = MatMul (a, w)  b = Relu (c)",
        "fully_connected type=u8 act=relu",
    ),
    "a sum between a product and its quantizer": (
        "(uint8[3,8] x) [int8[8,4] q, float[4] bias]"
        + QDQ % "w = DequantizeLinear (q, s)  c = MatMul (a, w)  b = Add (c, bias)",
        "dequantize", "matmul wtype=s8 note:weight-only", "add", "quantize",
    ),
    "quantized weights on the left": (
        """(float[4,3] x) [int8[4,4] q] <float s = {0.1}>
        { w = DequantizeLinear (q, s)  a = MatMul (w, x)  y = Gemm (w, a) }""",
        "matmul -wtype note:floats", "fully_connected -wtype note:floats",
    ),
    "quantized all round a batch of products": (
        "(uint8[2,3,8] x, uint8[2,8,4] q)"
        + QDQ % "w = DequantizeLinear (q, s, z)  b = MatMul (a, w)",
        *["fully_connected type=u8 x=3x8 oc=4 wtype=u8 weights=runtime wzero=120"] * 2,
    ),
    "quantized all round a convolution": (
        "(uint8[1,2,4,4] x) [int8[3,2,2,2] q, float[3] scales]"
        + QDQ % "w = DequantizeLinear <axis = 0> (q, scales)  c = Conv (a, w)  b = Relu (c)",
        "conv2d type=u8 wtype=s8 per_channel=1 act=relu",
    ),
    "quantized all round a transposed convolution": (
        "(uint8[1,2,4,4] x) [int8[2,3,2,2] q]"
        + QDQ % "w = DequantizeLinear (q, s)  b = ConvTranspose (a, w)",
        "dequantize", "conv_transpose2d type=f32 note:floats", "quantize",
    ),
    "a dequantized value with two users": (
        "(uint8[4,4] x) [int8[4,4] q]"
        + QDQ % """w = DequantizeLinear (q, s)  c = MatMul (a, w)  d = QuantizeLinear (c, t, z)
            b = Relu (a)""",
        "dequantize", "fully_connected type=u8", "relu", "quantize",
    ),
    "weights transposed after dequantizing": (
        """(float[3,8] x) [int8[4,8] q, float[4] scales]
        { d = DequantizeLinear <axis = 0> (q, scales)  w = Transpose (d)  y = MatMul (x, w) }""",
        "matmul w=8x4 wtype=s8 per_channel=1 asym=none",
    ),
    "scales along the reduction": (
        """(float[3,4] x) [int8[4,4] q, float[4] scales]
        { w = DequantizeLinear <axis = 0> (q, scales)  y = MatMul (x, w) }""",
        "matmul -wtype note:floats",
    ),
    "blocks along the reduction": (
        """(float[3,8] x) [int4[8,4] q, float[2,4] scales, int4[2,4] z]
        { w = DequantizeLinear <axis = 0, block_size = 4> (q, scales, z)  y = MatMul (x, w) }""",
        "matmul wtype=s4 block=4 asym=zero_point",
    ),
    "blocks along the channels": (
        """(float[3,4] x) [int8[4,4] q, float[4,2] scales]
        { w = DequantizeLinear <axis = 1, block_size = 2> (q, scales)  y = MatMul (x, w) }""",
        "matmul -wtype note:floats",
    ),
    "u8 weights about 128": (
        """(float[3,8] x) [uint8[4,8] q] <float s = {0.1}, uint8 z = {128}>
        { w = DequantizeLinear (q, s, z)  y = Gemm <transB = 1> (x, w) }""",
        "fully_connected wtype=u8 asym=none",
    ),
    "u8 weights without a zero point": (
        """(float[3,8] x) [uint8[8,4] q] <float s = {0.1}>
        { w = DequantizeLinear (q, s)  y = Gemm (x, w) }""",
        "fully_connected wtype=u8 asym=zero_point",
    ),
    "many zero points of 0": (
        f"""(float[1,2] x) [int8[2,1100] q, float[1100] scales] <int8[1100] z = {{{"0," * 1099}0}}>
        {{ w = DequantizeLinear (q, scales, z)  y = MatMul (x, w) }}""",
        "matmul per_channel=1 asym=none",
    ),
    "channels last": (
        """(uint8[1,5,6,2] x) [int8[3,2,2,2] w]
        <float s = {0.05}, float t = {1}, uint8 z = {9}, int8 o = {0}>
        { c = com.microsoft.QLinearConv <channels_last = 1> (x, s, z, w, s, o, t, z)
          y = com.microsoft.NhwcMaxPool <kernel_shape = [2,2]> (c) }""",
        "conv2d x=1x2x5x6 layout=nhwc", "maxpool2d x=1x3x4x5 layout=nhwc",
    ),
    "4 bits": (NBITS % ("", "", ""), "matmul wtype=u4 block=32 asym=none"),
    "4 bits with zero points and a bias": (
        NBITS % (", uint8[4,1] z, float[4] b", "", ", z, , b"),
        "fully_connected x=6x48 bias=1 asym=zero_point",
    ),
    "4 bits with int8 activations": (
        NBITS % ("", ", accuracy_level = 4", ""), "matmul note:activations=int8",
    ),
    "a dynamic product": (
        """(float[2,3,8] x) [int8[8,4] w, float[4] scales]
        { a, s, z = DynamicQuantizeLinear (x)  p = MatMulInteger (a, w, z)  c = Cast <to = 1> (p)
          both = Mul (s, scales)  y = Mul (c, both) }""",
        "quant_params", "quantize", "matmul type=f32 wtype=s8 per_channel=1 note:activations=int8",
    ),
    "a dynamic convolution": (
        """(float[1,2,4,4] x) [uint8[3,2,2,2] w] <float t = {0.1}, uint8 o = {100}>
        { a, s, z = DynamicQuantizeLinear (x)  p = ConvInteger (a, w, z, o)  c = Cast <to = 1> (p)
          both = Mul (s, t)  y = Mul (c, both) }""",
        "quant_params", "quantize", "conv2d type=f32 wtype=u8 asym=zero_point",
    ),
    "fused dynamic products": (
        """(float[3,8] x) [int8[8,8] w, float[8] scales, float[8] b]
        { h = com.microsoft.DynamicQuantizeMatMul (x, w, scales, , b)
          a, s, z = DynamicQuantizeLinear (h)
          y = com.microsoft.MatMulIntegerToFloat (a, w, s, scales, z) }""",
        "fully_connected bias=1 wtype=s8", "quant_params", "quantize", "matmul wtype=s8",
    ),
    "integer products": (
        """(uint8[2,3,8] x, uint8[1,2,5] image) [int8[8,4] w, uint8[2,2,3] f] <uint8 z = {7}>
        { y = MatMulInteger (x, w, z)  c = ConvInteger <pads = [1,2]> (image, f, z, z) }""",
        "onnx_matmulinteger", "onnx_convinteger",
    ),
    "quantized operators": (
        """(uint8[2,3,4,4] x, uint8[3,1,1] o, uint8[3,8] m) [int8[4,8] w]
        <float s = {0.05}, float t = {0.5}, float p = {0.00390625}, uint8 z = {120},
         uint8 n = {0}, int8 i = {0}, int32[4] b = {1,-200,3000,4}>
        { a = com.microsoft.QLinearAdd (x, s, z, o, s, z, t, z)
          c = com.microsoft.QLinearMul (x, s, z, a, t, z, t, z)
          d = com.microsoft.QLinearAveragePool <kernel_shape = [2,2]> (c, s, z, s, z)
          e = com.microsoft.QLinearGlobalAveragePool (d, s, z, t, z)
          f = com.microsoft.QLinearSigmoid (x, s, z, p, n)
          g = com.microsoft.QLinearLeakyRelu <alpha = 0.2> (x, s, z, s, z)
          y = com.microsoft.QGemm <transB = 1> (m, s, z, w, s, i, b, t, z) }""",
        "onnx_qlinearadd", "onnx_qlinearmul", "avgpool2d type=u8", "onnx_qlinearglobalaveragepool",
        "onnx_qlinearsigmoid", "onnx_qlinearleakyrelu", "fully_connected type=u8 bias=1",
    ),
    "a residual block": (
        """(float[1,3,8,8] x) [float[3,3,3,3] w, float[3] g, float[3] variance, float[3,2] v]
        <float low = {0}, float high = {6}, int64[2] axes = {2,3}>
        { a = Conv <pads = [1,1,1,1]> (x, w, g)  b = BatchNormalization (a, g, g, g, variance)
          c = Clip (b, low, high)  d = Add (c, x)  e = Relu (d)
          f = MaxPool <kernel_shape = [3,3], strides = [2,2], ceil_mode = 1> (e)
          h = ReduceMean <keepdims = 0> (f, axes)  y = Gemm (h, v) }""",
        "conv2d act=relu6", "add", "relu", "maxpool2d ceil=1", "avgpool2d k=4x4", "fully_connected",
    ),
    "fused layers": (
        """(float[1,3,4,4] x, float[4,4] m) [float[3,3,1,1] w, float[4] b]
        { a = com.microsoft.FusedConv <activation = "Relu"> (x, w)
          c = com.microsoft.FusedMatMul <transA = 1, transB = 1, alpha = 0.5> (a, m)
          d = com.microsoft.BiasGelu (c, b)  e = com.microsoft.FastGelu (d, b)
          f = com.microsoft.QuickGelu (e)
          y = com.microsoft.FusedGemm <activation = "Relu"> (m, m, b) }""",
        "conv2d act=relu", "matmul transpose_x=1 transpose_w=1 note:alpha", "bias_gelu", "add",
        "gelu approximate=tanh", "onnx_quickgelu", "fully_connected act=relu weights=runtime",
    ),
    "an optimized encoder": (
        """(int32[2,4] ids) [float[4,8] t, float[8] g, float[8,24] w, float[24] b]
        <int32[2,4] mask = {1,1,1,0,1,1,0,0}>
        { e, lengths = com.microsoft.EmbedLayerNormalization (ids, ids, t, t, t, g, g, mask)
          a = com.microsoft.Attention <num_heads = 2> (e, w, b, lengths)
          s = com.microsoft.SkipLayerNormalization (a, e, g, g, g)
          m = com.microsoft.MultiHeadAttention <num_heads = 2, unidirectional = 1> (s, a, e)
          y = com.microsoft.SkipSimplifiedLayerNormalization (m, s, g) }""",
        "embedding", "embedding", "add", "embedding", "add", "layer_norm eps=1e-12",
        "fully_connected oc=24", "attention x=2x2x4x4 mask=add mask_shape=keys",
        "add", "add", "layer_norm", "attention causal=top_left", "add_rms_norm",
    ),
    "quantized attention": (
        """(float[2,4,8] x, float[2,2,2,3,4] past)
        [int8[8,24] w, uint8[8,24] u, float[24] scales, float[24] b]
        <int32[2] lengths = {3,2}, float t = {0.01}, uint8 o = {120}>
        { a, s, z = DynamicQuantizeLinear (x)
          h = com.microsoft.QAttention <num_heads = 2> (a, w, b, s, scales, lengths, z)
          y, present = com.microsoft.QAttention <num_heads = 2, unidirectional = 1>
            (a, u, b, s, t, , z, o, past) }""",
        "quant_params", "quantize",
        "fully_connected oc=24 wtype=s8 per_channel=1 note:activations=int8", "attention mask=add",
        "fully_connected wtype=u8 asym=zero_point", "attention keys=7 causal=bottom_right",
    ),
    "grouped queries": (gqa(), "attention kv_heads=2 causal=top_left"),
    "grouped queries that see ahead": (gqa(", causal = 0"), "attention -causal"),
    "grouped queries in a window": (
        gqa(", local_window_size = 2, softcap = 3.0"),
        "flash_attention causal=1 window_left=1 softcap=3.0",
    ),
    "grouped queries with a bias": (
        gqa("", ", , last, total, , , , b", ", float[1,4,5,5] b"),
        "attention mask=add mask_shape=heads",
    ),
    "grouped queries with sinks": (
        gqa("", ", , last, total, , , , , s", weights="[float[4] s]"), "flash_attention sinks=1",
    ),
    "grouped queries that turn and decode": (
        gqa(", do_rotary = 1", "p, p, last, total, cos, sin", ", float[1,2,3,16] p",
            "[float[8,8] cos, float[8,8] sin]", new=1, past=3),
        "rope x=1x4x1x16", "rope x=1x2x1x16", "attention keys=4 causal=bottom_right",
    ),
    "rotary positions": (
        """(float[2,3,16] x, int64[2,3] ids) [float[4,4] cos, float[4,4] sin]
        { y = com.microsoft.RotaryEmbedding <interleaved = 1> (x, ids, cos, sin) }""",
        "rope x=2x2x3x8 interleaved=1",
    ),
    "spelled attention with grouped heads": (
        """(float[1,4,3,8] x, float[1,2,1,5,8] k, float[1,2,1,5,8] v, float[1,1,1,5] mask)
        <float two = {2}, int64[5] e = {1,2,2,5,8}, int64[4] r = {1,4,5,8}>
        { ke = Expand (k, e)  kr = Reshape (ke, r)  kt = Transpose <perm = [0,1,3,2]> (kr)
          ve = Expand (v, e)  vr = Reshape (ve, r)
          s = MatMul (x, kt)  t = Add (mask, s)  u = Div (t, two)  p = Softmax (u)
          y = MatMul (p, vr) }""",
        "transpose", "attention x=1x4x3x8 mask=add mask_shape=keys scale=0.5 kv_heads=2 keys=5",
    ),
    "scores that are filled": (
        SCORES + """) <bool[3,5] hide = {0,1,1,0,0, 0,0,1,1,0, 1,0,0,0,0}, float low = {-1e9}>
        { s = MatMul (q, k)  t = Where (hide, low, s)  p = Softmax (t)  y = MatMul (p, v) }""",
        "attention mask=bool scale=1.0",
    ),
    "scores that are filled with 0": (
        SCORES + """, bool[3,5] hide) <float zero = {0}>
        { s = MatMul (q, k)  t = Where (hide, zero, s)  p = Softmax (t)  y = MatMul (p, v) }""",
        "matmul", "where", "softmax", "matmul",
    ),
    "spelled activations and norms": (
        """(float[2,3,8] x) [float[8] g, float[3,1] rows]
        <float one = {1}, float two = {2}, float half = {0.5}, float root = {1.4142135},
         int64[1] last = {-1}>
        { a = Div (x, root)  b = Erf (a)  c = Add (b, one)  d = Mul (x, c)  e = Mul (d, half)
          f = Sigmoid (e)  h = Mul (e, f)
          m = ReduceMean (h, last)  n = Sub (h, m)  p = Pow (n, two)  q = ReduceMean (p, last)
          r = Add (q, half)  s = Sqrt (r)  t = Div (n, s)  u = Mul (g, t)  v = Add (u, g)
          w = Mul (v, v)  i = ReduceMean (w, last)  j = Add (i, half)  k = Sqrt (j)
          l = Reciprocal (k)  o = Mul (v, l)  y = Mul (o, rows) }""",
        "gelu", "silu", "layer_norm eps=0.5 affine=1", "rms_norm affine=0", "mul",
    ),
    "a vocoder, whose length depends on data": (
        """(float[1,2,6] x, int64[3] ids) [float[2,3,4] w, float[1,3,3] f]
        <int64 zero = {0}, int64 one = {1}>
        { n = ReduceSum <keepdims = 0> (ids)  r = Range (zero, n, one)  g = Gather <axis = 2> (x, r)
          u = ConvTranspose <strides = [2], pads = [1,1]> (g, w)  l = LeakyRelu <alpha = 0.1> (u)
          c = Conv <dilations = [2], pads = [2,2]> (l, f)  y = Tanh (c) }""",
        "sum type=s64", "gather", "conv_transpose2d k=1x4", "leaky_relu",
        "conv2d dilation=1x2", "tanh",
    ),
}  # fmt: skip


def assert_lines(layers, expected):
    """`-key` says that the line lacks a key, and `note:` that a note has a word."""
    found = [(case.line, " ".join(layer.notes)) for layer in layers for case in layer.cases]
    assert [line.split()[0] for line, _ in found] == [words.split()[0] for words in expected]
    for (line, notes), words in zip(found, expected, strict=True):
        for word in words.split():
            if word.startswith("note:"):
                assert word[5:] in notes, line
            else:
                assert f" {word[1:]}=" not in line if word[0] == "-" else word in line.split(), line


@pytest.mark.parametrize("name", MODELS)
def test_cases_agree_with_onnx_runtime(name):
    text, *expected = MODELS[name]
    layers = compare_with_runtime(*build(text))
    assert_lines(layers, expected)
    assert {layer.label for layer in layers if layer.reason} <= {"Expand", "Range"}


def test_an_old_softmax_flattens_and_is_no_attention():
    text = SCORES + ") { s = MatMul (q, k)  p = Softmax (s)  y = MatMul (p, v) }"
    assert_lines(compare_with_runtime(*build(text, 11)), ["matmul", "softmax x=2x30", "matmul"])


def layers_of(text, opset):
    return find_layers(Model(build(text, opset)[0], {}))


ATTENTION = "(float16[1,2,4,8] q, float16[1,2,%d,8] k%s) { y = Attention <%s> (q, k, k%s) }"


@pytest.mark.parametrize(
    ("text", "opset", "expected"),
    [
        (ATTENTION % (4, "", "left_window_size = 2", ""), 25, "flash_attention window_left=2"),
        (ATTENTION % (6, ", int64[1] n", "is_causal = 1", ", , , , n"), 25,
         "attention causal=bottom_right note:full"),
        (ATTENTION % (4, ", float[4,4] m", "is_causal = 0", ", m"), 25,
         "attention type=f16 mask=add note:mask"),
    ],
)  # fmt: skip
def test_cases_follow_the_text_of_the_opset(text, opset, expected):
    assert_lines(layers_of(text, opset), [expected])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("(float[2] x) { y = Relu <leak = 1> (x) }", "attribute leak"),
        ("(float[1,1,2] x) [float[1,1,1] w] { y = Conv <magic = 1> (x, w) }", "attribute magic"),
        (gqa("", ", , last, total, , , , , , , , n, n", weights="[float[16] n]"), "input 15"),
        ("(float[1,1,2,2] x) { y = Attention <scale = 0.0> (x, x, x) }", "scale=0"),
        (NBITS % (", int32[48] order", "", ", , order"), "input 5"),
        ("""(uint8[1,2,4] x) [int8[4,12] w, float[12] b] <float s = {0.1}>
         { y = com.microsoft.QAttention <num_heads = 2> (x, w, b, s, s) }""", "float output"),
    ],
)  # fmt: skip
def test_what_is_not_understood_is_skipped(text, reason):
    (layer,) = layers_of(text, 23)
    assert reason in layer.reason and not layer.cases


def test_blocked_layouts_are_skipped_with_the_way_round_them():
    proto, _ = build("""(float[1,8,2,2] x) [float[8,8,1,1] w]
        { a = com.microsoft.nchwc.ReorderInput (x)  b = com.microsoft.nchwc.Conv (a, w)
          y = com.microsoft.nchwc.ReorderOutput <channels = 8> (b) }""")
    layers = find_layers(Model(proto, {}))
    assert ["ORT_ENABLE_EXTENDED" in layer.reason for layer in layers] == [True] * 3

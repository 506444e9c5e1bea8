"""opcert/backend.h, as ctypes sees it."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
)

VERSION = 1
OK, UNSUPPORTED, INVALID, ERROR, MEMORY, LOST = range(6)
TYPES = (
    *("f32", "f16", "bf16", "u8", "s8", "s32", "u4", "s4", "bool"),
    *("s64", "e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0", "e2m1"),
    *("q4_0", "q4_1", "q5_0", "q8_0", "iq4_nl", "mxfp4", "q2_k", "q3_k", "q4_k", "q5_k", "q6_k"),
)
LAYOUTS = ("nchw", "nhwc", "nc4hw4")


class Tensor(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("type", c_int32),
        ("layout", c_int32),
        ("constant", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("data", c_void_p),
        ("bytes", c_size_t),
        ("view", c_int32),
        ("buffer", c_int32),
        ("buffer_offset", c_size_t),
        ("buffer_bytes", c_size_t),
    )


class Attribute(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("count", c_int32),
        ("ints", POINTER(c_int64)),
        ("real", c_double),
        ("word", c_char_p),
    )


class Host(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("device", c_char_p),
        ("add_variant", CFUNCTYPE(None, c_void_p, c_char_p, c_char_p)),
        ("declare", CFUNCTYPE(None, c_void_p, c_char_p, c_char_p)),
        ("explain", CFUNCTYPE(None, c_void_p, c_char_p)),
        ("report_shape", CFUNCTYPE(None, c_void_p, c_int32, c_int32, POINTER(c_int64))),
        ("scratch", CFUNCTYPE(c_void_p, c_void_p, c_size_t)),
    )


class Call(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("host", c_void_p),
        ("op", c_char_p),
        ("attribute_count", c_int32),
        ("input_count", c_int32),
        ("output_count", c_int32),
        ("poison", c_int32),
        ("attributes", POINTER(POINTER(Attribute))),
        ("inputs", POINTER(POINTER(Tensor))),
        ("outputs", POINTER(POINTER(Tensor))),
    )


ListVariants = CFUNCTYPE(c_int32, c_void_p)
Open = CFUNCTYPE(c_int32, c_void_p, c_char_p, c_void_p)
Create = CFUNCTYPE(c_int32, c_void_p, POINTER(Call), c_void_p)
Step = CFUNCTYPE(c_int32, c_void_p, POINTER(Call))
Release = CFUNCTYPE(None, c_void_p)


class Backend(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("abi_version", c_uint32),
        ("name", c_char_p),
        ("list_variants", ListVariants),
        ("open", Open),
        ("close", Release),
        ("create", Create),
        ("reshape", Step),
        ("run", Step),
        ("destroy", Release),
    )

// A user's GoogleTest program, written against release 1.
#include <opcert/gtest.h>

const bool kEveryOp = opcert::RegisterGTests({.name = "Right",
                                              .backend = "./released.so:right",
                                              .arguments = {"--cases", "10", "--jobs", "1"}});
const bool kListedOps = opcert::RegisterGTests({.name = "Wrong",
                                                .backend = "./released.so:wrong",
                                                .suite = "suite.toml",
                                                .ops = {"softmax"},
                                                .arguments = {"--no-shrink"},
                                                .program = "opcert"});

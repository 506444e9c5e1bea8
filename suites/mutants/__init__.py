"""Mutation testing: does `quick` notice a small, mechanical change to one of our real kernels?"""

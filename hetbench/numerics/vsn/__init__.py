"""Variance-stabilizing normalization (Huber et al. 2002), with the R package vsn's conventions.

Array i maps to h = asinh(b (x + c)). R's optimizer, and that of the Python port, need seconds and
often stall; Newton's method in (c, log b) reaches the optimum in a few passes.
"""

"""Loads CUDA device code."""

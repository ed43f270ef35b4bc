"""Estimates of soft accuracy from the weights alone: no sampling and no forward passes."""

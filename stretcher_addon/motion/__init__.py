"""Sampling the motion of stretchers and other objects at any time, and recording it."""

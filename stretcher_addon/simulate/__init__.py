"""Simulating ropes as a job, and telling when a simulation is stale."""

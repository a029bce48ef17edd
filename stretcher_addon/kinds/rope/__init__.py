"""Building ropes and chains: an armature of joints, and a mesh skinned to them."""

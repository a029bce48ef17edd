"""Running the rules over an open scene, and repairing what they find."""

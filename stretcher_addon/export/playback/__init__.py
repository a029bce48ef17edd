"""What the players of all formats share."""

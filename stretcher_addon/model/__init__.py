"""What a stretcher is: its settings, its state, what it depends on, and where its pose is stored."""

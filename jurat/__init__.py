"""What people touch: the commands, the console, and the launchers of the embedded broker and model."""

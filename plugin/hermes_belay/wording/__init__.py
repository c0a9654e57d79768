"""What the plugin says, to the model and to people."""

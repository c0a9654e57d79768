"""The belay plugin on this build."""

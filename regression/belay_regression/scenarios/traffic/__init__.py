"""What the shared gateway asked of the outside during all the suites before this one."""

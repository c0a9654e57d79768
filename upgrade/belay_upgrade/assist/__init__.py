"""Has the operator's own model resolve conflicts and write scenarios. Code checks all that it hands in."""

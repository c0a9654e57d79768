"""`upgrade check`: prepares the newest release with nobody watching, and records one sentence about it."""

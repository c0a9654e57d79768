"""What model calls cost, and whose request and day they are charged to."""

"""The gate's own scenarios: a folder for each suite, a function for each scenario."""

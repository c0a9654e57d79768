"""Gets a release ready beside production: carry, build, rehearse. Production is only read."""

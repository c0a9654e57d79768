"""One page, shown as a tab in `hermes dashboard` and written by `report --html`."""

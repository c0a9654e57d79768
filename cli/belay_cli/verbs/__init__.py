"""One module per verb. Each has `register(app)`, and `belay_cli.main` finds it by itself."""

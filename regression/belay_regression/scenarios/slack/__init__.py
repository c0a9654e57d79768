"""What a person in Slack sees of the bot."""

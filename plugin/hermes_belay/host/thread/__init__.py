"""What the plugin shows, posts and holds back in a chat."""

"""What the gateway, its workers and its clients say to each other. Light, so that any of them may import it."""

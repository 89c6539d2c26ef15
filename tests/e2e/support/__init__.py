"""What the end-to-end tests share. Everything that it starts listens on loopback only."""

"""A cluster under load, and under seeded faults of its nodes, brokers, network and receiver."""

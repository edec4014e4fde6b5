"""The document model and its writers. This package does not depend on any method."""

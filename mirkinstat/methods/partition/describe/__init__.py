"""Rules, typical members and the principal plane of a partition."""

"""The validation of a partition on a new cohort."""

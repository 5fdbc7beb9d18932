"""Discover lists the files under the paths a user gives, and says which could belong to one run."""

"""`make bench`: losslake beside the scripts that a user would write instead."""

"""The textbook learners, a folder for each family."""

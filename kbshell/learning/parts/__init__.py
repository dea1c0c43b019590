"""What several families of learners are built from."""

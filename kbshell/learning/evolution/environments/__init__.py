"""What agents learn in. Each environment has Gymnasium's `reset` and `step`, but only gym.py needs it."""

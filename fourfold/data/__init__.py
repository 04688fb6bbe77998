"""From a user's files to encoded arrays. Prediction reads its input through the same code."""

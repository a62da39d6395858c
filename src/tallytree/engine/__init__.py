"""The method, and the questions that are answered on top of it."""

"""The arrays that stages hand each other."""

"""Tree partitioning (Ahmed, Coenen and Leng) against its alternatives, on one shared counter."""

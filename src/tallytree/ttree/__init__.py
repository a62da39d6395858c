"""T-trees: grow the branches of one partition, and expand them into itemsets."""

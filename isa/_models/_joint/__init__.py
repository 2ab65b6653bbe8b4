"""Several data sets with the same rows, whose sources link them."""

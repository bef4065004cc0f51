"""Users' data frames and arrays, read as numbers and factors."""

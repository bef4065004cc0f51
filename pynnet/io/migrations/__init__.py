"""Each format's document, turned into the next one's. They work on the stored values alone."""

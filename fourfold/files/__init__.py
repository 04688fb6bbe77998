"""Reading and writing tables, texts and images, with no meaning given to them yet."""

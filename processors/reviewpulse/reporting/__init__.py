"""What is wrong with a product: a store of analysed reviews, questions to it, and the report."""

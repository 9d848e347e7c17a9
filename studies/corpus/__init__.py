"""What a study starts from: traits, facets, situations, contrast pairs and probing questions."""

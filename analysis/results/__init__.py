"""What a project's measured and predicted values say about its trees: means, profiles and sorting."""

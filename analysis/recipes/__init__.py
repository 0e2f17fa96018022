"""Recipes, the engine that runs them and the models that they make. Needs no Django."""

"""What an import will do, worked out from names and cells alone. Nothing here needs Django."""

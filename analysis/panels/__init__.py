MOST_MODELS = 32
# The member of a zip that makes it a panel's file.
MANIFEST = "panel.json"

"""A watched folder: notice files, wait until they are whole, keep them in a journal, and hand them to a station.

Nothing here needs Django, so that the instrument's computer needs no lab of its own.
"""

"""What a run or a study shows. A report is a list of sections, which the page, the PDF and the downloads all read."""

"""The program that reads a workbook. It imports nothing else of ours, so that it starts quickly."""

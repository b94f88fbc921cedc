"""The one way to draw a result: for the Query page, Summary, tiles and the chat."""

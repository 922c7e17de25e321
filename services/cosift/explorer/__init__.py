"""The browser explorer: an ASGI app that draws, selects and edits one finished run."""

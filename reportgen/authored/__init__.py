"""Reading and checking the Markdown files of `report.text`. `render/authored.py` sets them in the page."""

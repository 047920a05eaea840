"""The stated limits. Input past one of them is refused before any work starts."""

MAX_CONFIG_BYTES = 1_000_000
MAX_CONFIG_DEPTH = 20
MAX_CONFIG_VALUES = 100_000  # after aliases are expanded
MAX_HOUSE_FILES = 20
MAX_COLUMNS = 5_000
MAX_LEVELS = 5_000
MAX_CLASSES = 200
MAX_LOGO_BYTES = 2_000_000
MAX_WORD_FILE_BYTES = 20_000_000  # `report.word_styles`
MAX_WORD_UNPACKED_BYTES = 50_000_000
MAX_WORD_STYLES_BYTES = 2_000_000  # what a run stores of that file
MAX_CELLS = 500_000_000  # rows times the columns that are read
MAX_WORKBOOK_BYTES = 1_000_000_000  # unpacked
MAX_HEADER_ROW = 50  # unless `data.header_row` says where it is

# Authored text.
MAX_TEXT_FILES = 50
MAX_TEXT_TITLE = 100  # characters
MAX_TEXT_BYTES = 200_000  # of one file
MAX_TEXT_PARAGRAPH = 20_000  # characters
MAX_TEXT_ELEMENTS = 5_000  # paragraphs, list items and table cells in one file
MAX_TEXT_DEPTH = 6  # of lists and quotations, and of emphasis
MAX_TEXT_TABLE_COLUMNS = 12
MAX_PICTURES = 50
MAX_PICTURE_BYTES = 20_000_000
MAX_PICTURE_PIXELS = 50_000_000
MAX_EMBEDDED_BYTES = 30_000_000  # of all the pictures, once they are scaled to the page

# Under `output.include_rows: false`, a value held by fewer rows than this counts as an individual's.
ANONYMOUS_ROWS = 5

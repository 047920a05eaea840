"""A figure that a section asks for, to be drawn later and perhaps in another process."""

from reportgen.contract.chart import FULL_WIDTH as FULL_WIDTH
from reportgen.contract.chart import Picture as Picture
from reportgen.contract.chart import picture as picture

# The widest that a phone shows with its text about 10 pixels high.
PHONE_WIDTH = 3.9
DOTS_PER_INCH = 190

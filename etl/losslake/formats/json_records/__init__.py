"""JSON and JSON Lines that a training loop wrote in a shape of its own, whatever the file is called."""

from losslake.formats.json_records.document import JSON
from losslake.formats.json_records.lines import JSON_LINES

FORMATS = [JSON_LINES, JSON]

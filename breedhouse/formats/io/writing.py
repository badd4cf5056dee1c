"""What the writers of text files share."""

import re
from pathlib import Path
from typing import IO, Any, cast

from isal import igzip


def opened(path: Path) -> IO[bytes]:
    """For writing. A name that ends in `.gz` is compressed."""
    return cast(IO[bytes], igzip.IGzipFile(path, "wb", mtime=0)) if path.suffix.lower() == ".gz" else path.open("wb")


def tabbed(*cells: object) -> bytes:
    return "\t".join(re.sub(r"[\t\r\n]", " ", str(cell)) for cell in cells).encode()


def inert(value: Any) -> Any:
    """A CSV cell that no spreadsheet will run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

"""A spreadsheet's cells as CSV text, so that one set of rules serves both kinds of file."""

from pathlib import Path

import fastexcel
import polars as pl

from firedamp.domain.errors import FiredampError

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MAX_BYTES = 100_000_000

# A spreadsheet holds a time of day as a moment on its day zero, and a date as a midnight.
_UNSHOWN = r"^1899-12-3[01] "
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"


def read_sheets(path: Path) -> dict[str, str]:
    """Each sheet that holds anything, by name."""
    if path.stat().st_size > MAX_BYTES:
        raise FiredampError(f"{path}: a workbook may have {MAX_BYTES:,} bytes; save it as CSV")
    try:
        sheets = pl.read_excel(
            path.read_bytes(),
            sheet_id=0,
            has_header=False,
            infer_schema_length=0,
            drop_empty_rows=False,
            raise_if_empty=False,
            read_options={"skip_rows": 0},  # So that messages give the sheet's own row numbers.
        )
    except fastexcel.FastExcelError as error:
        raise FiredampError(f"{path}: cannot be read: {str(error).splitlines()[0]}") from None
    shown = pl.all().str.replace(_UNSHOWN, "").str.replace(_MIDNIGHT, "$1")
    return {
        name: cells.select(shown).write_csv(include_header=False)
        for name, cells in sheets.items()
        if not cells.is_empty()
    }

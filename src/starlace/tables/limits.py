"""The largest input that is read. Anything past these is refused before it is worked on."""

from starlace.errors import InputError

COLUMNS = 50_000
CATEGORIES = 100_000  # distinct values in one category column
CELL_BYTES = 10_000_000
CELLS = 1_000_000_000  # rows times columns
SHEET_CELLS = 50_000_000  # the rectangle around a worksheet's values, all of which is held in memory
UNPACKED_BYTES = 2 << 30
PACKING_RATIO = 500  # applies only to files that unpack to more than ANY_RATIO_BYTES
ANY_RATIO_BYTES = 256 << 20


def check_shape(origin: str, rows: int, columns: int) -> None:
    if columns > COLUMNS:
        raise InputError(
            f"{origin} has {columns:,} columns; the limit is {COLUMNS:,}. "
            "Store long vectors as one list column in Parquet, or as a .npy file."
        )
    if rows * columns > CELLS:
        raise InputError(
            f"{origin} has {rows:,} rows of {columns:,} columns; the limit is {CELLS:,} cells. Split it."
        )


def check_unpacked(origin: str, packed: int, unpacked: int, columnar: bool = False) -> None:
    """Parquet and Arrow are made for large tables, and theirs is the higher limit."""
    limit = max(UNPACKED_BYTES if columnar else ANY_RATIO_BYTES, packed * PACKING_RATIO)
    if unpacked > (limit := limit if columnar else min(limit, UNPACKED_BYTES)):
        raise InputError(
            f"{origin} unpacks to more than {limit:,} bytes, the limit for a compressed file of its size. "
            "If it is sound, give it uncompressed as CSV, or read it yourself and pass the frame."
        )


def cell_too_large(place: str) -> InputError:
    return InputError(
        f"{place} has a cell of more than {CELL_BYTES:,} bytes, which is the limit. "
        "Shorten it, or look for a quote that is never closed."
    )

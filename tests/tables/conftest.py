import pytest

from starlace.tables import read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file and read it."""

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture
def read_column(read):
    """Read cells as the column `x` of a file, giving the table."""

    def read_column(cells, separator=",", name="x", **options):
        lines = [f'k{separator}"{name}"', *(f'a{separator}"{cell}"' for cell in cells)]
        return read("\n".join(lines), **options)

    return read_column

"""The errors that a user can cause and put right."""


class InputError(ValueError):
    """Bad input. The message names the row, column or file, and the remedy."""


class DamagedFileError(InputError):
    """A stored file is truncated, altered, or not what its name says."""


class NewerFormatError(InputError):
    """A stored file comes from a later release of Starlace."""

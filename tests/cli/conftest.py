from tests.workspace.fixtures import built, linked, plain  # noqa: F401

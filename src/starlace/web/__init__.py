"""The page: a JSON API over one workspace, and the static files that use it. Needs the `web` extra."""

"""The routes, one module a view. Each calls the workspace and shapes its answer."""

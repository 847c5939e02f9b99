"""From expressions to Polars expressions. Every value has one type, which is known before a query runs."""

# The manual's site, which `make docs` builds with Zensical.
site_name: Starlace
site_description: Similar rows, link patterns, anomalies and labels for an unlabelled table.
use_directory_urls: false # so that the pages open from a folder; only search needs a server

theme:
  font: false # the theme's fonts would come from another host
  logo: images/icon.svg
  favicon: images/icon.svg
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: lucide/sun, name: Switch to dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: lucide/moon, name: Switch to light }

extra_css: [site.css]

# Only what plain Markdown viewers show too.
markdown_extensions:
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: { returns_multiple_items: false, returns_named_value: false }
            docstring_section_style: list
            filters: ["!^_"]
            group_by_category: false
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            show_symbol_type_toc: true

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/payments.md
      - tutorials/messages.md
      - tutorials/embeddings.md
  - Guides:
      - guides/workspaces.md
      - guides/commands.md
      - guides/page.md
      - guides/page-views.md
      - guides/tables.md
      - guides/graphs.md
      - guides/text.md
      - guides/events.md
      - guides/neighbors.md
      - guides/duplicates.md
      - guides/matching.md
      - guides/cypher.md
      - guides/anomalies.md
      - guides/labeling.md
      - guides/cluster.md
      - methods.md
  - Reference:
      - Commands: reference/commands.md
      - reference/workspace.md
      - reference/neighbors.md
      - reference/matching.md
      - reference/anomalies.md
      - reference/labeling.md
      - reference/graphs.md
      - reference/tables.md
      - reference/cluster.md
      - reference/errors.md
      - reference/cypher.md
      - reference/table-files.md
      - reference/graph-files.md
  - How it works:
      - internals/architecture.md
      - internals/encoding.md
      - internals/neighbors.md
      - internals/duplicates.md
      - internals/matching.md
      - internals/cypher.md
      - internals/anomalies.md
      - internals/events.md
      - internals/labeling.md
      - internals/page.md
      - internals/cluster.md
      - Published methods:
          - internals/ssmgnn.md
          - internals/negative-selection.md
          - internals/pal.md
      - Stored formats:
          - internals/workspace-format.md
          - internals/index-format.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/neighbors.md
      - benchmarks/matching.md
      - benchmarks/cypher.md
      - benchmarks/ssmgnn.md
      - benchmarks/anomalies.md
      - benchmarks/events.md
      - benchmarks/labeling.md
      - benchmarks/text.md
      - benchmarks/duplicates.md
      - benchmarks/workspaces.md
      - benchmarks/page.md
      - benchmarks/cluster.md

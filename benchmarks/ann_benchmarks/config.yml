# For VIBE, set `module` to vibe.algorithms.starlace, put `singularity_image: starlace` in place of `docker_tag`,
# and write the pools as `query_args: {pool: [...]}`.
float:
  any:
    - name: starlace
      module: ann_benchmarks.algorithms.starlace
      constructor: Starlace
      docker_tag: ann-benchmarks-starlace
      base_args: ["@metric"]
      disabled: false
      run_groups:
        defaults:
          args: {}
          query_args: [[10, 14, 20, 28, 40, 56, 80, 110, 160, 230, 320, 450, 640, 900, 1300, 2000]]

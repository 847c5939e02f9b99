# For ann-benchmarks. For VIBE, put vibe.yml in the place of this file.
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
          args: []
          query_args: [[10, 14, 20, 28, 40, 56, 80, 110, 160, 230, 320, 450, 640, 900, 1300, 2000]]

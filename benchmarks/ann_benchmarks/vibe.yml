float: &starlace
  any:
    - name: starlace
      module: vibe.algorithms.starlace
      constructor: Starlace
      singularity_image: starlace
      base_args: ["@metric"]
      disabled: false
      run_groups:
        defaults:
          args: {}
          query_args:
            pool: [100, 120, 150, 190, 240, 320, 450, 640, 900, 1300, 2000]
uint8: *starlace
int8: *starlace

"""The JIT decorator, SIMD primitives and the thread pool."""

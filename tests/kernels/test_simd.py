"""The SIMD primitives against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import binding, ir

from starlace.kernels.jit import kernel
from starlace.kernels.simd import I8, I32, I64, Emitter, key_score, make_key
from starlace.kernels.simd_codes import _byte_products, _nibble_products, score_codes, unpack_code
from starlace.kernels.simd_pool import append_keys, append_unseen, even_keys, merge_span

pytestmark = pytest.mark.kernels
seeds = st.integers(0, 2**32)
floats = st.floats(width=32, allow_nan=False).filter(bool)


@kernel
def keys_of(first, second):
    return make_key(first, 7), make_key(second, 7), key_score(make_key(first, 7))


@kernel
def dots_and_unpacked(codes, nodes, nibbles, probe, scores, unpacked):
    score_codes(codes, nodes, 0, nibbles, probe, 5, 2.0, 3.0, 7.0, scores)
    return unpack_code(codes, 1, nibbles, unpacked)


@kernel
def merge_and_list(pool, keys, listed, seen, nodes):
    merge_span(pool, 0, False, keys, len(keys))
    return even_keys(pool, 0, 20), append_unseen(listed, 0, seen, 9, nodes, 2)


@kernel
def keys_under(scores, nodes, stop, bound, keys):
    count = append_keys(scores, nodes, 8, stop, bound, keys, 1)
    return [(key_score(key), key & 0xFFFFFFFF) for key in keys[1:count]]


@given(floats, floats)
def test_keys_sort_as_their_scores(first, second):
    one, other, back = keys_of(first, second)
    assert (one < other, back) == (first < second, first)


@given(seeds, st.integers(1, 5), st.booleans(), st.booleans())
def test_code_products_are_exact(seed, lines, nibbles, extreme):
    random = np.random.default_rng(seed)
    codes = random.integers(255 if extreme else 0, 256, (20, 64 * lines), np.uint8)
    steps, biases = codes.view(np.float32)[:, -2:].T[:] = random.integers(-3, 4, (2, 20))
    levels = codes[:, :-8].astype(int)
    levels = np.hstack([levels % 16, levels // 16]) if nibbles else levels
    probe, unpacked = np.zeros((2, 128 * lines), np.int8)
    probe[: levels.shape[1]] = random.integers(-128, -127 if extreme else 128, levels.shape[1])
    nodes, scores = random.integers(20, size=8, dtype=np.uint32), np.zeros(8, np.float32)
    total = dots_and_unpacked(codes, nodes, nibbles, probe, scores, unpacked)
    expected = 7 + 3 * biases + 2 * abs(steps) * (levels @ probe[: levels.shape[1]] - 5)
    np.testing.assert_allclose(scores, expected[nodes], rtol=2e-7)
    assert unpacked[: levels.shape[1]].tolist() == (levels[1] - (8 if nibbles else 128)).tolist()
    assert total == unpacked.sum() == unpacked[: levels.shape[1]].sum()


@given(seeds, st.integers(0, 50))
def test_pool_steps(seed, count):
    random = np.random.default_rng(seed)
    pool, keys = np.sort(random.integers(-50, 50, 32)), random.integers(-60, 60, count)
    listed, seen = random.permutation(40)[:16].astype(np.uint32), random.integers(8, 10, 40, np.uint8)
    expected, unseen, nodes = sorted([*pool, *keys]), listed[seen[listed] != 9], np.zeros(18, np.uint32)
    even, end = merge_and_list(pool, keys, listed, seen, nodes)
    assert [*pool, *sorted(keys)] == expected
    assert even == sum(1 << place for place in range(32) if pool[place] % 2 == 0 and pool[place] <= 20)
    assert nodes[:end].tolist() == [0, 0, *unseen]
    assert (seen[listed] == 9).all()


@given(seeds, st.integers(8, 20), st.integers(-6, 6))
def test_keys_are_made_of_the_scores_under_a_bound(seed, stop, bound):
    random = np.random.default_rng(seed)
    scores, nodes = (
        random.integers(-5, 5, 16).astype(np.float32),
        random.integers(1 << 31, size=16, dtype=np.uint32),
    )
    expected = [
        (score, 2 * node)
        for score, node in [*zip(scores, nodes.tolist(), strict=True)][8:stop]
        if score < bound
    ]
    assert keys_under(scores, nodes, stop, bound, np.zeros(9, np.int64)) == expected


@pytest.mark.parametrize(("products", "count"), [(_byte_products, 8), (_nibble_products, 16)])
@pytest.mark.parametrize("cpu", ["neoverse-n1", "apple-m1"])
def test_code_products_are_dot_product_instructions_on_arm(products, count, cpu):
    triple, pointer = "aarch64-unknown-linux-gnu", I8.as_pointer()
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VectorType(I32, 8), [I64, *[pointer] * 9]), "dots")
    emit, (size, probe, *rows) = (
        Emitter(ir.IRBuilder(function.append_basic_block()), triple, ""),
        function.args,
    )
    emit.ir.ret(emit.totals(products(emit, rows, size, probe), emit.ir.add))
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu=cpu)
    assembly = machine.emit_assembly(binding.parse_assembly(str(function.module)))
    assert assembly.count("sdot") >= count
    assert "mul" not in assembly

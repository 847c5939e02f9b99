"""The SIMD primitives against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import binding, ir

from starlace.kernels.jit import kernel
from starlace.kernels.simd import I8, I32, I64, Emitter, key_score, make_key
from starlace.kernels.simd_codes import _byte_products, _nibble_products, score_codes, unpack_code
from starlace.kernels.simd_pool import append_unseen, mark_seen, shift_block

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
def insert_and_list(keys, key, listed, seen, nodes):
    block = len(keys) - 8
    while shift_block(keys, block, key):
        block -= 8
    end = append_unseen(listed, 0, seen, 9, nodes, 2)
    mark_seen(listed, 0, seen, 9)
    mark_seen(listed, 8, seen, 9)
    return end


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


@given(seeds, st.integers(-60, 60))
def test_pool_steps(seed, key):
    random = np.random.default_rng(seed)
    keys = np.r_[np.full(8, -99), np.sort(random.integers(-50, 50, 24))]
    listed, seen = random.permutation(40)[:16].astype(np.uint32), random.integers(8, 10, 40, np.uint8)
    expected, unseen, nodes = sorted([*keys, key])[:-1], listed[seen[listed] != 9], np.zeros(18, np.uint32)
    end = insert_and_list(keys, key, listed, seen, nodes)
    assert keys.tolist() == expected
    assert nodes[:end].tolist() == [0, 0, *unseen]
    assert (seen[listed] == 9).all()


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

"""Fused functions, for_each and Kernel, apart from the values that the sweep checks."""

import numpy as np
import pytest

import portable_tensor as pt

FACTOR = 2.0


@pytest.fixture
def host():
    return np.arange(48, dtype=np.float32).reshape(6, 8)


def assert_same(tensor, expected):
    np.testing.assert_array_equal(np.asarray(tensor), expected, strict=True)


def launches(action):
    with pt.profile() as profile:
        action()
    return profile.launches


def test_a_new_shape_or_scalar_needs_no_new_kernel(x):
    chain = pt.fuse(lambda a, s: pt.maximum(a * a + a * s - 1, 0) / len(a))
    chain(x, 3.5)
    kernels = len(x.device.compiler.kernels)
    assert_same(chain(x[:2], 1), np.maximum(x[:2].numpy() ** 2 + x[:2].numpy() - 1, 0) / 2)
    assert len(x.device.compiler.kernels) == kernels
    with pt.options(fuse=False):
        assert launches(lambda: chain(x, 1)) == 6
    assert launches(lambda: chain(x, 1)) == 1


def test_other_operations_split_the_kernel(host, x):
    def function(a):
        centred = a - (a + 1).max(axis=0)
        return {"gram": (centred * 2) @ centred.T + 1, "row": (centred + 1)[2], "same": a}

    for name, result in pt.fuse(function)(x).items():
        assert type(result) is pt.Tensor
        assert_same(result, function(host)[name])


def test_solvers_work_inside_a_fused_function(x):
    def function(a):
        matrix = a[:, :6] / 100 + pt.eye(6, dtype=pt.float32)
        doubled = matrix * 2
        pt.linalg.inv(matrix, out=matrix)
        return doubled + pt.linalg.pinv(matrix) + pt.linalg.matrix_rank(matrix).astype(pt.float32)

    assert_same(pt.fuse(function)(x), function(x).numpy())


def test_a_long_expression_is_split(host, x):
    def function(rows):
        total = rows[0]
        for step in range(1200):
            total = total + rows[step % len(rows)] if step % 2 else total - 1
        return total

    views = [(slice(None), slice(n % 5, n % 5 + 3)) for n in range(5)]
    rows = [(x + n)[view] for n in range(30) for view in views]
    assert_same(pt.fuse(function)(rows), function([row.numpy() for row in rows]))
    assert 1 < launches(lambda: pt.fuse(function)(rows)) < 200


def test_branching_points_to_where(x):
    def branching(index, a):
        a[index] = 1 if a[index] > 0 else 0

    with pytest.raises(TypeError, match="where"):
        pt.for_each(x.shape, branching, x)


@pytest.mark.parametrize("place", [pt.asarray, np.array])
def test_for_each_reads_old_values_and_its_own_writes(host, place):
    def function(index, a, b):
        i, j = index
        a[i, j] = b[j, i] + np.where(i > j, np.clip(b[i, j], 3, 9), i).astype(np.float32)
        i += 0
        a[i, j] *= 2
        a[i, j] += a[j, i]

    square = host[:, :6]
    a = place(square)
    pt.for_each((6, 6), function, a, a)
    i, j = np.indices((6, 6))
    doubled = 2 * (square.T + np.where(i > j, square.clip(3, 9), i).astype(np.float32))
    assert_same(a, doubled + np.where(i == j, doubled, square.T))


@pytest.mark.parametrize("place", [pt.asarray, np.array])
@pytest.mark.parametrize("shift", [-1, 1])
def test_an_affine_index_out_of_range_raises_before_any_write(host, place, shift):
    def function(index, a):
        a[index] = 0
        a[index] = a[index[0], index[1] + shift]

    a = place(host)
    with pytest.raises(IndexError, match="axis 1 with size 8"):
        pt.for_each(a.shape, function, a)
    assert_same(a, host)


def test_a_stencil_step_is_one_launch_and_no_wait(x):
    def step(index, out, a):
        out[index] = a[index[0] - 1, index[1]] + a[index[0], index[1] + 1]

    out = pt.empty_like(x)
    with pt.profile() as profile:
        pt.for_each(x.shape, step, out, pt.boundary(x, "wrap"))
    assert (profile.launches, profile.bytes_to_host) == (1, 0)


def test_for_each_sees_changed_globals_and_captured_objects(monkeypatch, x):
    settings = {"offset": 0}

    def by_global(index, a):
        a[index] = FACTOR

    def by_object(index, a):
        a[index] += settings["offset"]

    for factor in (2.0, 5.0):
        monkeypatch.setitem(globals(), "FACTOR", factor)
        settings["offset"] = factor * 10
        pt.for_each(x.shape, by_global, x)
        pt.for_each(x.shape, by_object, x)
        assert x[0, 0].item() == 11 * factor


def test_for_each_refuses_to_write_to_a_host_array_beside_tensors(host, x):
    def copy(index, target, source):
        target[index] = source[index]

    with pytest.raises(TypeError, match="must be a Tensor"):
        pt.for_each(x.shape, copy, host, x)


def test_a_kernel_with_groups_and_a_preamble_is_profiled(host, x):
    reverse = pt.Kernel(
        "reverse_rows",
        ["y", "x"],
        """
        <%
            last = {"place": group_size - 1}
        %>
        local ${x.type} row[${group_size}];
        row[get_local_id(0)] = twice(${x.flat()});
        barrier(CLK_LOCAL_MEM_FENCE);
        ${y.flat()} = row[${last["place"]} - get_local_id(0)];
        """,
        outputs=["y"],
        preamble="${x.type} twice(${x.type} a) { return a + a; }",
        group_size=8,
    )
    with pt.profile() as profile:
        reverse(x, x)
    assert_same(x, 2 * host[:, ::-1])
    assert "reverse_rows" in str(profile)


def test_a_compiler_error_points_at_the_users_line(x):
    body = "% for n in range(3):\ny[i] += ${n};\n% endfor\ny[i] = ${y.flat()} * no_such_name;\n"
    with pytest.raises(pt.KernelBuildError, match=r"line 4 of the body of broken:\s+y\[i\] = \$"):
        pt.Kernel("broken", ["y"], body, outputs=["y"])(x)


@pytest.mark.parametrize(
    ("words", "action"),
    [
        ("not a name", lambda x: pt.Kernel("a b", ["y"], "", outputs=["y"])),
        ("mode must be", lambda x: pt.boundary(x, "mirror")),
        ("needs a weight", lambda x: pt.nn.conv(x[None], x[None], groups=2)),
        ("bias must have", lambda x: pt.nn.conv(x[None], x[None], x[0])),
        ("more than half", lambda x: pt.nn.max_pool(x[None], 2, padding=2)),
        ("padding must be", lambda x: pt.nn.image_patches(x[None], 2, padding="full")),
        ("lengths 6 and 8|lengths 8 and 6", lambda x: pt.einsum("ij,jk", x, x)),
        ("do not name", lambda x: pt.einsum("ijk", x)),
        ("do not match", lambda x: pt.tensordot(x, x, 1)),
        ("negative", lambda x: pt.pad(x, -1)),
    ],
)
def test_bad_input_is_named(x, words, action):
    with pytest.raises(ValueError, match=words):
        action(x)


@pytest.mark.parametrize("mode", [None, "clamp"])
def test_a_large_stencil_fits_the_argument_limit(pt_device, host, mode):
    def box(index, out, a):
        i, j = index
        out[i, j] = sum(a[i + down, j + across] for down in range(5) for across in range(5))

    padded = np.pad(host, (0, 4), "edge")
    source = pt.asarray(padded) if mode is None else pt.boundary(pt.asarray(host), mode)
    out = pt.empty(host.shape, pt.float32)
    pt.for_each(out.shape, box, out, source)
    assert_same(out, np.lib.stride_tricks.sliding_window_view(padded, (5, 5)).sum(axis=(2, 3)))

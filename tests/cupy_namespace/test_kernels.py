"""CuPy's four kernel classes, against NumPy."""

import pickle
import re
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import portable_tensor as pt
from portable_tensor._runtime.programs import templates
from portable_tensor.cupy._cuda_c import (
    CompileException,
    ElementwiseKernel,
    RawKernel,
    RawModule,
    ReductionKernel,
    elementwise,
    launching,
)


def sample(shape, dtype="float32"):
    rng = np.random.default_rng(0)
    values = rng.uniform(1, 9, shape)
    return (values + 1j * rng.uniform(-2, 2, shape) if "complex" in dtype else values).astype(dtype)


def up(x):
    return pt.asarray(x, dtype=x.dtype)


def run(body, out, *inputs, before="", parameters="", grid=(1,), block=(1,), **keywords):
    """`out` after a raw kernel of this body."""
    word = {"f": "float", "d": "double", "i": "int", "l": "long long"}[out.dtype.char]
    code = f"{before}\n__global__ void k({word} *out{parameters}) {{\n{body}\n}}"
    out = up(out)
    RawKernel(code, "k")(grid, block, (out, *inputs), **keywords)
    return out.numpy()


@pytest.mark.parametrize("dtype", ["int16", "float16", "float64", "complex64"])
def test_a_placeholder_follows_the_arrays_and_scalars_follow_it(dtype):
    kernel = ElementwiseKernel("T x, T y, T s", "T z", "z = x * y; z += s")
    x, y = sample((5, 1, 7), dtype), sample((7, 40), dtype).T[::-2]
    z = kernel(up(x), up(y.base).T[::-2], 3)
    assert z.dtype == dtype
    assert_allclose(z.numpy(), x * y + 3, rtol=1e-6)


def test_raw_arrays_know_their_shapes_and_strides():
    kernel = ElementwiseKernel(
        "raw T x",
        "T flat, T mirrored",
        """flat = x[_ind.size() - 1 - i];
        const int place[] = {_ind.get()[0], x.shape()[1] - 1 - _ind.get()[1]};
        if (i == 0) continue;
        mirrored = twice(x[place]) + bias""",
        reduce_dims=False,
        preamble="template <class U> __device__ U twice(const U &a) { return a + a; }",
        loop_prep="const T bias = x.size()",
    )
    x = sample((6, 4), "int32")
    flat, mirrored = kernel(up(x).T, *pt.zeros((2, 4, 6), "int32"))
    assert_array_equal(flat.numpy(), x.T[::-1, ::-1])
    assert_array_equal(mirrored.numpy().ravel(), [0, *(2 * x.T[:, ::-1] + 24).ravel()[1:]])


def test_empty_and_overlapping_operands():
    kernel = ElementwiseKernel("float32 x", "float32 y", "y = x + 1")
    assert kernel(pt.zeros((0, 3), "float32")).shape == (0, 3)
    x = up(sample(1000))
    kernel(x[:-1], x[1:])
    assert_array_equal(x.numpy()[1:], sample(1000)[:-1] + 1)


def test_bad_arguments_are_named():
    kernel, x = ElementwiseKernel("T x, T y", "T z", "z = x"), pt.ones(3, "float32")
    with pytest.raises(TypeError, match="Type is mismatched: y"):
        kernel(x, x.astype("int32"))
    with pytest.raises(TypeError, match="Unsupported type"):
        kernel(x, np.ones(3, "float32"))
    with pytest.raises(ValueError, match="size"):
        kernel(x, x, size=3)
    with pytest.raises(ValueError, match="Out shape"):
        kernel(x, x, x[:1].copy())
    with pytest.raises(ValueError, match="read-only"):
        kernel(x, x, pt.broadcast_to(x[:1], 3))
    with pytest.raises(TypeError, match="axes"):
        ReductionKernel("T x", "T y", "x", "a + b", "y = a", "0")(x, axes=0)
    raw = RawKernel("__global__ void k(double *x, int n) {}", "k")
    with pytest.raises(TypeError, match="x of k"):
        raw((1,), (1,), (x, 1))
    with pytest.raises(TypeError, match="n of k"):
        raw((1,), (1,), (None, 1.5))
    with pytest.raises(ValueError, match="2048"):
        raw((1,), (2048,), (None, 1))


@pytest.mark.parametrize("axis", [None, 0, (0, 2), -1])
def test_reductions(axis):
    kernel = ReductionKernel("T x, T b", "T y", "x * b", "a + b", "y = a - 1", "0")
    x = sample((19, 9, 33), "int64")
    y = kernel(up(x), 2, axis=axis, keepdims=True)
    assert_array_equal(y.numpy(), 2 * x.sum(axis, keepdims=True) - 1)
    assert_array_equal(kernel(up(x[:0]), 2, axis=0).numpy(), np.full((9, 33), -1))


def test_a_reduction_over_a_class_of_its_own():
    kernel = ReductionKernel(
        "T x",
        "int64 place",
        "Best(x, _J)",
        "a.value >= b.value ? a : b",
        "place = a.place",
        None,
        reduce_type="Best",
        preamble="""struct Best { T value; int place;
            __device__ Best() : value(-1), place(-1) {}
            __device__ Best(T v, int p) : value(v), place(p) {} };""",
    )
    for x in sample((3, 700)), sample((3, 17000)):
        assert_array_equal(kernel(up(x), axis=1).numpy(), x.argmax(1))


@pytest.mark.parametrize("device", pt.devices(), ids=lambda x: x.name)
@pytest.mark.parametrize(("shape", "axis"), [((50001,), None), ((1031, 37), 0), ((2, 17001, 2), 1)])
def test_blocks_share_a_long_reduction_with_few_outputs(device, shape, axis):
    mean = "y = 2 * a + _in_ind.size() / _out_ind.size()"
    kernel = ReductionKernel("T x", "int64 y", "x * x", "a + b", mean, "0", "long_sum")
    x = sample(shape, "int16")
    given = pt.asarray(x, device=device)
    with pt.profile() as profile:
        y = kernel(given, axis=axis)
    assert_array_equal(y.numpy(), 2 * (x * x).sum(axis) + x.size // y.size)
    assert profile.launches == 2


def test_a_kernel_that_is_made_anew_is_not_framed_anew(monkeypatch):
    def total(identity):
        return ReductionKernel("T x", "T y", "x", "max(a, b)", "y = a", identity)(x).item()

    x = pt.ones(3, "int32")
    assert (total(0), total(7)) == (1, 7)
    monkeypatch.setattr(elementwise, "template", None)
    assert (total(0), total(7)) == (1, 7)


def test_maths_functions():
    kernel = ElementwiseKernel(
        "float32 x, complex64 z",
        "float32 y, complex64 w",
        """float s, c; sincosf(x, &s, &c);
        y = s * c + pow(x, 2) + max(x, 4) + rsqrtf(x) + abs(-3) + __float2int_rd(x) + norm(z);
        w = exp(z) / conj(z) + sqrt(z) * 2.f - complex<float>(0, arg(z))""",
    )
    x, z = sample(50), sample(50, "complex64")
    y, w = kernel(up(x), up(z))
    wanted = np.sin(x) * np.cos(x) + x**2 + np.maximum(x, 4) + x**-0.5 + 3 + x // 1 + abs(z) ** 2
    assert_allclose(y.numpy(), wanted, rtol=1e-5)
    assert_allclose(w.numpy(), np.exp(z) / z.conj() + np.sqrt(z) * 2 - 1j * np.angle(z), rtol=1e-5)


CLASSES = """
struct Pair { int a; float b[2]; int c; };
struct Counter {
    int n, step;
    Counter(int start = 5) : step(n - 3), n(start) {}
    Counter &operator++() { n += step; return *this; }
    explicit operator bool() const { return n > 8; }
    static int one() { return 1; }
};
template <class T> struct Span { T *p; T &operator[](int k) const { return p[k]; } };
template <int N> int factorial() { return N * factorial<N - 1>(); }
template <> int factorial<0>() { return 1; }
template <class T> void swap(T &a, T &b) { T c = a; a = b; b = c; }
int second(const int a[], int plus = 10) { return a[1] + plus; }
int same(const int &n) { return n; }
int bump(int &n) { return n += 10; }
enum class Colour : char { red = -2, green };
union Bits { float f; unsigned u; };
enum Flag : bool { off, on };
struct Sum { int n; void operator+=(int k) { n += k; } static const int two = 2; };
Counter counted(int &n) { return ++n; }
Sum summed(int &n) { return {++n}; }
const Pair fixed = {1, {2, 3}, 4};
const float *fixed_part() { return fixed.b; }
namespace inner { const int table[2][2] = {{1, 2}, {3}}; }
"""
EXPRESSIONS = [
    ("r = 1 << n;", 0),
    ("r = -8 >> n;", -1),
    ("r = 1LL << n;", 2**40),
    ("char c = 200; r = c;", -56),
    ("unsigned char c = 250; c += n; r = c;", 34),
    ("bool b = n; b += 1; r = b + sizeof(b);", 2),
    ("bool b = 0.5f; r = b;", 1),
    ("r = -1 < 1u;", 0),
    ("r = 0xFFFFFFFF + 1 + 010 + 'a';", 105),
    ("r = -9223372036854775807LL - 1;", -(2**63)),
    ("r = ~0ULL >> 1;", 2**63 - 1),
    ("r = (unsigned)(-1.f * n);", 0),
    ("r = (int)(1e20f * n);", 2**31 - 1),
    ("int k = 7; k *= 0.5; r = k;", 3),
    ("r = (16777216.f + 1.0) - 16777216 + n / 3;", 14),
    ("int k = 1; k += bump(k); r = k;", 22),
    ("int a[3] = {}, k = 0; a[k++] += 5; a[k++] = k; r = a[0] * 100 + a[1] * 10 + k;", 512),
    ("int a = 1, b = 2; (n ? a : b) = 9; swap(a, b); r = a * 10 + b;", 29),
    ("Pair p = {1, {2}, 7}; Pair q = p; q.b[1]++; r = p.b[1] + q.b[1] + q.b[0] + q.c;", 10),
    ("Counter c; while (!c) ++c; r = (++c).n + Counter::one();", 12),
    ("Counter c[2]; r = c[1].n;", 5),
    ("int a[] = {3, 4}; Span<int> s{a}; s[1] *= 2; r = second(a) + factorial<4>();", 42),
    ("r = (int)Colour::green;", -1),
    ("Bits b; b.f = 1; float f = 2; r = b.u + (reinterpret_cast<int &>(f) >> 30);", 0x3F800001),
    ("r = inner::table[1][n - 40] + inner::table[1][1];", 3),
    ("float4 v = make_float4(1, 2, 3, 4); r = v.w + sizeof(float3) + alignof(float4);", 32),
    ("int k = 0; for (; k < 3;) k++; for (;; k += 2) if (k > 6) break; r = k;", 7),
    ("switch (n) { case 40: r = 1; case 2: r += 2; break; default: r = 9; }", 3),
    ("int *p = nullptr; if (!p) p = &n; const float &f = *p; n++; r = f;", 40),
    ("enum E : char {}; n = 300; r = (E)n++ + (long)(E)(n++);", 89),
    ("Counter a(3); Counter b{a}; r = b.n;", 3),
    ("r = max((char)n, (char)3) + min(n, 5L) + min(n, -1u) + max(true, false);", 86),
    ("float2 a[2][2] = {0}; r = a[1][1].y + 1;", 1),
    ("float a[] = {1, 2}; ((int *)a)[n - 39] = 0; r = a[1];", 0),
    ("union { float f[2]; int i[2]; } u = {{1, 2}}; u.i[n - 39] = 0; r = u.f[1];", 0),
    ("int a[] = {0, 7}; r = ++a[a[0]];", 1),
    ("int a[] = {0, 7}; (a[a[0]] = 1) += 1; r = a[0] * 10 + a[1];", 27),
    ("bool b = n; b <<= 1; r = b + 10 * (Flag)n;", 11),
    ("Pair p = {}; const_cast<int &>(static_cast<const Pair &>(p).c) = 9; r = p.c;", 9),
    ("r = counted(n).one(); r += summed(n).two; r += n;", 45),
    ("Sum s[2] = {}; int k = 0; s[k++] += k; r = s[0].n;", 0),
    ("r = fixed_part()[n - 39];", 3),
    ("__shared__ int s; s = 1; int q = 5; r = same(n ? q : s) + same(n ? s : q);", 6),
    ("r = isnan(std::max(NAN * n, 1.f)) + 10 * __hadd(n, 2);", 211),
]


def test_cpp_keeps_its_meaning():
    lines = [
        f"{{ int n = given; long long &r = out[{k}]; {text} }}"
        for k, (text, _) in enumerate(EXPRESSIONS)
    ]
    out = np.zeros(len(lines), "int64")
    out = run("\n".join(lines), out, 40, before=CLASSES, parameters=", int given")
    assert [(text, got) for (text, _), got in zip(EXPRESSIONS, out.tolist())] == EXPRESSIONS


def test_float16_is_rounded_once_and_has_no_nextafter():
    x = np.array([1 + 2**-11 + 2**-30])  # As a float32, it lies halfway between two float16s.
    assert ElementwiseKernel("float64 x", "float16 y", "y = x")(up(x)).tolist() == [1 + 2**-10]
    with pytest.raises(CompileException, match="nextafter"):
        ElementwiseKernel("T x", "T y", "y = nextafter(x, x)")(pt.ones(1, "float16"))


@pytest.mark.parametrize("device", pt.devices(), ids=lambda x: x.name)
def test_float16_is_converted_on_both_sides_of_a_barrier(device):
    x = sample((35, 67), "float16")
    largest = ReductionKernel("T x", "T y", "x", "max(a, b)", "y = a", 0)
    assert_array_equal(largest(pt.asarray(x, device=device), axis=0).numpy(), x.max(0))


def test_a_macro_in_the_options_keeps_its_whole_value():
    code = """__global__ void k(int *x) {
    #ifndef GONE
        *x = sizeof(WORD) + 10 * (SUM) + 100 * APART;
    #endif
    }"""
    options = "-DWORD=unsigned char", "-D SUM=1 + 2", "--define-macro", "APART=4", "-DGONE"
    x = pt.zeros(1, "int32")
    RawKernel(code, "k", (*options, "--undefine-macro=GONE", "--std=c++14"))((1,), (1,), (x,))
    assert x.tolist() == [431]


def test_a_macro_in_the_options_may_have_a_name_that_the_headers_use():
    code = "__global__ void k(T *y) { y[threadIdx.x] = max(N, 2) * TWICE(x); }"
    y = pt.zeros(2, "float32")
    RawKernel(code, "k", ("-DT=float", "-DN=3", "-DTWICE(a)=2"))((1,), (2,), (y,))
    assert y.tolist() == [6, 6]
    with pytest.raises(TypeError, match="tuple of strings"):
        RawKernel(code, "k", "-DT=float")


def test_pending_work_reads_an_array_before_a_kernel_casts_its_const_away():
    code = """struct constants { float a; };
    __global__ void k(const float *x) { ((constants *)x)->a = 9; }"""
    kernel = RawKernel(code, "k")
    x = up(np.ones(1, "float32"))
    doubled = x * 2
    kernel((1,), (1,), (x,))
    assert (doubled.tolist(), x.tolist()) == ([2], [9])


def test_a_gradient_does_not_pass_a_kernel_in_silence():
    square = ElementwiseKernel("T x", "T y", "y = x * x")
    with pytest.raises(TypeError, match="no gradient rule"):
        pt.grad(lambda x: (square(x) + x).sum())(pt.ones(3, "float32"))


def test_a_grid_of_large_blocks_in_three_dimensions():
    body = """int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    out[(z * gridDim.y * blockDim.y + y) * 32 + x] = x + 100 * y + 10000 * z;"""
    out = run(body, np.zeros((8, 48, 32), "int32"), grid=(2, 3, 2), block=(16, 16, 4))
    z, y, x = np.indices(out.shape)
    assert_array_equal(out, x + 100 * y + 10000 * z)


def test_shared_memory_in_a_device_function_and_atomics():
    before = """extern __shared__ float staged[];
    __device__ float total(const float *from) {
        __shared__ float sums[64];
        sums[threadIdx.x] = from[threadIdx.x];
        for (int half = blockDim.x / 2; half; half >>= 1) {
            __syncthreads();
            if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
        }
        __syncthreads();
        float sum = sums[0];
        __syncthreads();
        return sum;
    }"""
    body = """x += blockIdx.x * 64;
    staged[threadIdx.x] = 2 * x[threadIdx.x];
    float sum = total(x);
    sum += total(staged);
    if (threadIdx.x == 0) atomicAdd(out, sum);"""
    x, keywords = sample(192), {"grid": (3,), "block": (64,), "shared_mem": 256}
    out = np.zeros(1, "float32")
    out = run(body, out, up(x), before=before, parameters=", const float *x", **keywords)
    assert_allclose(out, 3 * x.sum(), rtol=1e-5)


ADDING = """__global__ void k(float *x, double *y) {
    __shared__ float s;
    s = 0;
    __syncthreads();
    #pragma unroll
    for (int k = 0; k < 2; k++)
        #pragma unroll 3 // This loop has no first clause.
        for (; atomicAdd(&s, 1.f) < 5;) atomicAdd(y, 1. + atomicAdd(x + k, 2.f));
}"""


def test_an_atomic_sum_gives_the_old_value_in_unrolled_loops():
    x, y = up(np.ones(2, "float32")), up(np.zeros(1))
    RawKernel(ADDING, "k")((1,), (1,), (x, y))
    assert (x.tolist(), y.tolist()) == ([11, 1], [30])


def test_nvidia_gets_its_own_atomic_sums_and_the_hints_to_unroll():
    source = RawKernel(ADDING, "k").source
    frame = {"block": (1, 1, 1), "group_size": 1, "is_flat": True, "dynamic": 16, "nulls": ()}
    frame |= {"source": source, "x": launching.translate(source)}
    quirks = pt.device().settings.quirks
    plain, own = (templates.render("cuda/frame", quirks, is_ptx=x, **frame) for x in (False, True))
    assert "asm" not in plain and "#pragma unroll" not in plain
    assert re.findall(r"#pragma unroll ?(\d*)\s+for", own) == ["", "3"]
    if not (clang := shutil.which("clang") or shutil.which("clang-15")):
        pytest.skip("Clang is needed to compile for NVIDIA")
    options = "-xcl -Xclang -cl-ext=+all --target=nvptx64-nvidia-nvcl -march=sm_80 -w -S"
    ptx = subprocess.check_output([clang, *options.split(), "-o-", "-"], input=own, text=True)
    assert set(re.findall(r"atom\.[\w.]+", ptx)) == {"atom.global.add.f32", "atom.global.add.f64"}


@pytest.mark.parametrize("guard", ["if (t >= n) return;", "if (t < n)"])
def test_threads_that_leave_before_a_barrier(guard):
    body = f"""__shared__ int s[32]; int t = threadIdx.x;
    {guard} {{
        int own = t;
        for (int turn = 0; turn < 9; turn++) {{
            if (turn == 1) continue;
            s[t] = own;
            __syncthreads();
            own = s[(t + 1) % n];
            if (turn == 3) break; else __syncthreads();
        }}
        out[t] = own;
    }}"""
    out = run(body, np.full(32, -1, "int32"), 20, parameters=", int n", block=(32,))
    assert_array_equal(out, [*np.roll(np.arange(20), -3), *[-1] * 12])


def test_a_loop_of_one_thread_at_the_end_of_a_branch_with_barriers():
    body = """__shared__ float s[8];
    for (int turn = 0; turn < n; turn++) {
        if (turn == 0) continue;
        s[threadIdx.x] = 5;
        __syncthreads();
        if (threadIdx.x == 1) atomicAdd(out, s[0]);
    }"""
    for found in {pt.device(), *pt.devices()}:
        with found:
            assert run(body, np.zeros(1, "float32"), 2, parameters=", int n", block=(8,)) == 5


def test_a_module_has_templates_globals_and_structs_as_arguments():
    module = RawModule(
        code="""__constant__ float weights[2] = {2, 3};
        __device__ int calls;
        struct Step { char sign; double size; };
        template <class T> __global__ void scale(T *x, Step step) {
            x[threadIdx.x] *= weights[threadIdx.x] * step.sign * step.size * FACTOR;
            atomicAdd(&calls, 1);
        }
        extern "C" __global__ void report(int *out) { *out = calls; }""",
        options=("-DFACTOR=10", "--std=c++14"),
        name_expressions=["scale<float>"],
    )
    step = np.array((-1, 0.5), np.dtype([("sign", "i1"), ("size", "f8")], align=True))
    x, calls = pt.ones(2, "float32"), pt.zeros(1, "int32")
    module.get_function("scale<float>")((1,), (2,), (x, step))
    module.get_global("weights").view("float32")[1] = 1
    module.get_function("scale<float>")((1,), (2,), (x, step))
    module.get_function("report")((1,), (1,), (calls,))
    assert x.tolist() == [100, 75] and calls.tolist() == [4]


@pytest.mark.parametrize(
    ("line", "construct"),
    [
        ("out[0] = __shfl_down_sync(~0u, out[1], 1);", "__shfl_down_sync.*lock step"),
        ("volatile float *v = s; v[t] += v[t + 1];", "lock step"),
        ("s[t] += s[t + 2]; s[t] += s[t + 1];", "lock step"),
        ("for (int k = 16; k; k /= 2) s[t] += s[t + k];", "lock step"),
        ("float *p = t ? s : out; *p = 1;", "global and to shared"),
        ("*(float *)(long)t = 1;", "a conversion from long to float"),
        ('asm("exit;");', "asm"),
        ("atomicAdd(&t, 1);", "own variable"),
        ("add(s, t); add(s, t);", "lock step"),
        ("if (t) wait();", "a barrier"),
        ("out[0] = again(t);", "again, which calls itself"),
        ("struct A { int a : 3; } a; a.a = 1;", "bit-fields"),
        ("struct A { float *p; ~A() { *p = 1; } } a{out};", "destructor"),
        ("auto f = [=] { return t; }; out[0] = f();", "lambda"),
        ("struct A { int a = 1; } a; out[0] = a.a;", "a default"),
        ("struct A { int a[2] = {1}; } a; out[0] = a.a[0];", "a default"),
        ("struct A { int a; A() : a(1) {} }; struct B { A a; } b;", "constructor"),
        ("struct A { int a, *p; A() : p(&a) {} } a; out[0] = *a.p;", "its own object"),
        ("float f; float *p = &(t ? f : s[0]); *p = 1;", "a choice between spaces"),
        ("float f; const float &r = t ? f : s[0];", "a choice between spaces"),
        ("float f; out[0] = (int &)(t ? f : s[0]);", "a choice between spaces"),
        ("struct A { int n; void f() { n++; } } a, *p = (A *)s; (t ? a : *p).f();", "a choice"),
        ("struct A { int a[2], b; } a = {0, 5};", "a list of its own"),
        ("struct A {}; struct B : A { int a, b; } b = {{}, 1};", "base class"),
        ("struct A { int n; A() {} A(const A &) : n(1) {} } a, b[1] = {a};", "a copy of A"),
        ("struct A { A(A **p) { *p = this; } } *p, a(&p);", "its own object"),
        ("struct A { dim3 d; } a; out[0] = a.d.x;", "dim3"),
        ("union { float *f; int *i; } u; u.f = s;", "pointers in the union"),
        ("if (t++; t) out[0] = 1;", "initialization statements"),
        ("out[0] = missing;", "undeclared identifier 'missing'"),
    ],
)
def test_a_refusal_names_the_construct_and_the_line(line, construct):
    before = "void wait() { __syncthreads(); } void add(float *s, int t) { s[t] += s[t + 1]; }"
    if "again" in line:
        before, line = (recursive := "int again(int n) { return n ? again(n - 1) : 0; }"), line
    with pytest.raises(CompileException, match=construct) as caught:
        body = f"__shared__ float s[64]; int t = threadIdx.x;\n{line}"
        run(body, np.zeros(2, "float32"), before=before)
    number, quoted = (1, recursive) if "again" in line else (4, line)
    assert f"line {number} of its code:\n    {quoted}" in str(caught.value)


def test_a_cooperative_block_above_the_limit_is_refused(reopened):
    device = reopened("format = 1\n[[device]]\nlimits.group_size = 256")
    kernel = RawKernel("__global__ void k(int *x) { __syncthreads(); }", "k")
    with pytest.raises(pt.DeviceError, match=r"allows 256 threads in a block, not 512"):
        kernel((1,), (512,), (pt.zeros(1, "int32", device=device),))


@pytest.mark.filterwarnings("error:pt.jit")
def test_kernels_are_pickled_profiled_and_replayed():
    kernel = pickle.loads(pickle.dumps(ElementwiseKernel("T x", "T y", "y = x + 1", "plus_one")))
    step = pt.jit(lambda x: kernel(kernel(x)))
    with pt.profile() as profile:
        results = [step(pt.full(3, k, "int32")).tolist() for k in range(4)]
    assert results == [[k + 2] * 3 for k in range(4)]
    assert "plus_one" in str(profile)


@pytest.mark.filterwarnings("error:pt.jit")
def test_a_replay_keeps_the_state_of_global_variables():
    kernel = RawKernel("__device__ int n = 5; __global__ void k(int *x) { *x += n++; }", "k")

    @pt.jit
    def step(x):
        kernel((1,), (1,), (x,))

    x = pt.zeros(1, "int32")
    for _ in range(5):
        step(x)
    assert x.tolist() == [35]


def test_libclang_is_needed_only_to_translate(python, tmp_path):
    script = """import sys
if sys.argv[1] == "without": sys.modules["clang"] = None
import portable_tensor.cupy._cuda_c as c
kernel = c.RawKernel("__global__ void k() {}", "k")
print("made")
kernel.compile()"""
    cache = {"PORTABLE_TENSOR_CACHE": tmp_path / "cache"}
    failed = python("-c", script, "without", status=1, **cache)
    assert "made" in failed.stdout and "portable-tensor[cupy]" in failed.stderr
    python("-c", script, "with", **cache)
    python("-c", script, "without", **cache)

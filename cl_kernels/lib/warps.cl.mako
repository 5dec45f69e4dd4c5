## The instructions that a warp of 32 work items runs together on NVIDIA's tensor cores, as inline
## PTX. Each has an `emulated` twin in portable C, which passes values between the items through
## the local array `exchange`. That is slow, and lets any device check the kernels around them.

<%def name="exchange(emulated, word, group_size)">
% if emulated:
    local ${word} exchange[${6 * group_size}];
% else:
    local ${word} *exchange = 0;
% endif
</%def>

## Starts a copy from global to local memory. Both addresses are multiples of its size.
<%def name="copy(emulated, to, source, lanes, itemsize)">
<% size = lanes * itemsize %>
% if emulated or size < 4:
    for (int lane = 0; lane < ${lanes}; lane++) ${to}[lane] = ${source}[lane];
% else:
    asm volatile("cp.async.${"cg" if size == 16 else "ca"}.shared.global [%0], [%1], ${size};"
                 :: "r"((uint)(ulong)${to}), "l"((ulong)${source}) : "memory");
% endif
</%def>

## Closes a batch of copies.
<%def name="end_copies(emulated)">
% if not emulated:
    asm volatile("cp.async.commit_group;" ::: "memory");
% endif
</%def>

## Waits for this item's batches, but for the last `pending`.
<%def name="await_copies(emulated, pending)">
% if not emulated:
    asm volatile("cp.async.wait_group ${pending};" ::: "memory");
% endif
</%def>

<%def name="definitions(mode, emulated, stored, word, sums)">
% if mode == "float16":
${load_blocks(emulated, stored, False)}
${load_blocks(emulated, stored, True)}
% endif
${multiply_blocks(mode, emulated, word, sums)}
</%def>

## Four 8 x 8 blocks of 16-bit elements in `ring`. Item 8 * n + i gives the address of line i of
## block n. Item 4 * quad + place gets elements 2 * place and 2 * place + 1 of line `quad` of each.
<%def name="load_blocks(emulated, stored, is_transposed)">
INLINE uint4 load_blocks${"_transposed" * is_transposed}(
    local const ${stored} *line, local const ${stored} *ring, local uint *exchange)
{
    uint w[4];
% if emulated:
    const int item = get_local_id(0), quad = item % 32 / 4, place = item % 4;
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange[item] = line - ring;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int n = 0; n < 4; n++) {
        local const uint *lines = exchange + item / 32 * 32 + 8 * n;
    % if is_transposed:
        w[n] = upsample(ring[lines[2 * place + 1] + quad], ring[lines[2 * place] + quad]);
    % else:
        w[n] = upsample(ring[lines[quad] + 2 * place + 1], ring[lines[quad] + 2 * place]);
    % endif
    }
% else:
    <% instruction = f"ldmatrix.sync.aligned.m8n8.x4{'.trans' * is_transposed}.shared.b16" %>
    asm volatile("${instruction} {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "r"((uint)(ulong)line) : "memory");
% endif
    return (uint4)(w[0], w[1], w[2], w[3]);
}
</%def>

## c + a @ b, for a block c of 16 x 8. A word holds one element, or two of float16. The depth is
## eight words. Item 4 * quad + place holds words place and place + 4 of column `quad` of b, and of
## rows quad and quad + 8 of a, with the row changing faster.
<%def name="multiply_blocks(mode, emulated, word, sums)">
INLINE ${sums} multiply_blocks(${word}4 a, ${word}2 b, ${sums} c, local ${word} *exchange)
{
    ${sums.scalar} d[4] = {c.s0, c.s1, c.s2, c.s3};
% if emulated:
    const int item = get_local_id(0), quad = item % 32 / 4, place = item % 4;
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore4(a, 0, exchange + 6 * item);
    vstore2(b, 0, exchange + 6 * item + 4);
    barrier(CLK_LOCAL_MEM_FENCE);
    local const ${word} *warp = exchange + 6 * (item / 32 * 32);
    for (int n = 0; n < 4; n++)
        for (int k = 0; k < 8; k++) {
            const ${word} x = warp[6 * (4 * quad + k % 4) + n / 2 + k / 4 * 2];
            const ${word} y = warp[6 * (4 * (2 * place + n % 2) + k % 4) + 4 + k / 4];
    % if mode == "float16":
            const float2 terms = vload_half2(0, (const private half *)&x)
                               * vload_half2(0, (const private half *)&y);
            d[n] += terms.x + terms.y;
    % elif mode == "float64":
            d[n] += x * y;
    % else:
            d[n] += as_float(x & 0xffffe000u) * as_float(y & 0xffffe000u);
    % endif
        }
% else:
    <%
        instruction = "mma.sync.aligned." + {
            "float16": "m16n8k16.row.col.f32.f16.f16.f32",
            "float64": "m16n8k8.row.col.f64.f64.f64.f64",
        }.get(mode, "m16n8k8.row.col.f32.tf32.tf32.f32")
        total, factor = "dd" if mode == "float64" else "fr"
    %>
    asm("${instruction} {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : ${", ".join(f'"+{total}"(d[{n}])' for n in range(4))}
        : ${", ".join(f'"{factor}"({each})' for each in "a.s0 a.s1 a.s2 a.s3 b.s0 b.s1".split())});
% endif
    return (${sums})(d[0], d[1], d[2], d[3]);
}
</%def>

## What a softmax needs between two products. `halves` rounds two floats into one word.
<%def name="softmax_steps(emulated, pair)">
% if emulated:
#define power_of_two exp2
#define halves(x, y) as_uint(${memory.encoded(pair, "(float2)(x, y)")})
% else:
INLINE float power_of_two(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
INLINE uint halves(float x, float y)
{ uint w; asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(w) : "f"(y), "f"(x)); return w; }
% endif
</%def>

## softmax(scale * q @ k.mT + mask) @ v for the heads of a nest of `rank` axes, GPU form.
##
##   operands: the names and dtypes of out, q, k, v and perhaps mask
##   head: the lengths of a line of q and of out. Those of q, k and v are aligned 16-byte vectors.
##   tile.cores: "ptx" or "emulated" for float16 on tensor cores, or "" to multiply in float32
##
## Launch a group for each `tile.rows` queries of each head. It takes `tile.keys` keys at a time,
## and rescales its sums whenever a row's greatest score grows. A team of items shares some rows.
## Tensor cores keep q and the weights in registers, and copy k and v during each other's product.
## Without them, all four pass through local memory, in slices of `tile.depth`.
<%namespace name="warps" file="/lib/warps.cl.mako"/>
<%
    (depth, width), cores, rows, team = head, tile.cores, tile.item_rows, tile.team
    types, emulated = dict(operands), cores != "ptx"
    dtype, (run, lanes, staged) = types["q"], (2, 8, "ushort") if cores else (4, 4, "float")
    deep, wide = depth + -depth % tile.depth, width + -width % (4 * team)
    pitch, v_pitch = (deep + 8, wide + 8) if cores else (tile.depth + 4, wide)  # to spread banks
    second = pitch * (tile.keys if cores else tile.rows)
    size = second + (tile.keys * v_pitch if cores else max(tile.keys * pitch, tile.depth * wide))
    scores, sums, is_added = tile.keys // team, wide // team, types.get("mask", bool) != bool
    key = "(c / 2 * 8 + c % 2 + 2 * place)" if cores else f"(c * {team} + place)"
    row = f"(own_row + r * {8 if cores else group_size // team})"
    power = "power_of_two" if cores and not is_added else "exp"  # In base 2, a mask may overflow.
%>
<%def name="each(**counts)">
% for i, count in counts.items():
    #pragma unroll${" 1" * (cores == "emulated")}
    for (int ${i} = 0; ${i} < ${count}; ${i}++)
% endfor
</%def>
## Copies `lines` x `columns` elements from (top, left) on. Those outside the operand become zeros.
<%def name="fetch(name, start, lines, columns, top, left=0, end='end')">
    <% across = 1 << (columns // lanes - 1).bit_length(); down = group_size // across %>
    ${each(n=math.ceil(lines / down))} {
        const int line = item / ${across} + n * ${down}, column = item % ${across} * ${lanes};
        if (line >= ${lines} || column >= ${columns}) continue;
        <% step, extent = (v_pitch, width) if name == "v" else (pitch, depth) %>
        const bool is_inside = ${top} + line < ${end} && ${left} + column < ${extent};
        index_t at = is_inside ? (${top} + line) * ${name}_line_stride + ${left} + column : 0;
        local ${staged} *to = slices + ${start} + line * ${step} + column;
% if cores:
        if (!is_inside) *(local uint4 *)to = 0;
        else { ${warps.copy(emulated, "to", f"({name} + at)", lanes, 2)} }
% else:
        float4 x = ${memory.run_at(lib.type(dtype, 4), f"({name} + at)", "aligned", "global")};
        *(local float4 *)to = is_inside ? x : (float4)0;
% endif
    }
</%def>
<%def name="arrive()">
    ${warps.end_copies(emulated)}${warps.await_copies(emulated, 0)} barrier(CLK_LOCAL_MEM_FENCE);
</%def>
## Adds the product of q and the fetched keys to `score`, or of the weights and the values to `sum`.
<%def name="multiply(name)">
    <% is_v, count = name == "sum", (sums if name == "sum" else scores) // 4 %>
% if cores:
    ${each(d=(tile.keys if is_v else deep) // 16, n=count)} {
        int at = ${name}_first + 16 * (${f'd * {v_pitch} + n' if is_v else f'n * {pitch} + d'});
        const uint4 b = load_blocks${"_transposed" * is_v}(slices + at, slices, exchange);
        ${each(m=rows // 2, h=2)} {
            float *x = ${name}[2 * m] + 4 * n + 2 * h, *y = ${name}[2 * m + 1] + 4 * n + 2 * h;
            const uint *a = ${"weights" if is_v else "query"}[m][d];
            float4 c = (float4)(x[0], x[1], y[0], y[1]);
            c = multiply_blocks((uint4)(a[0], a[1], a[2], a[3]), h ? b.hi : b.lo, c, exchange);
            x[0] = c.x, x[1] = c.y, y[0] = c.z, y[1] = c.w;
        }
    }
% else:
    barrier(CLK_LOCAL_MEM_FENCE);
    #pragma unroll ${tile.unroll}
    for (int d = 0; d < ${tile.depth}; d += 4) ${each(n=count, r=rows)} {
        float4 a = *(local float4 *)(slices + ${row} * ${pitch} + d), b[4];
        ${each(j=4)} b[j] = *(local float4 *)(slices + ${second} + ${(
            f"(d + j) * {v_pitch} + 4 * (n * {team} + place)" if is_v
            else f"((4 * n + j) * {team} + place) * {pitch} + d")});
        float *x = ${name}[r] + 4 * n;
    % for i, j in numpy.ndindex(4, 4):
        x[${j}] = fma(a.s${i}, ${f"b[{i}].s{j}" if is_v else f"b[{j}].s{i}"}, x[${j}]);
    % endfor
    }
    barrier(CLK_LOCAL_MEM_FENCE);
% endif
</%def>
% if cores:
${warps.definitions("float16", emulated, staged, "uint", lib.type(numpy.dtype("f"), 4))}
${warps.softmax_steps(emulated, lib.type(dtype, 2))}
% endif
KERNEL(${group_size}) attention(
    ${"".join(capture(memory.parameter, x, "const" * (x != "out")) + "," for x in types)}
    float scale, ${"".join(f"index_t {x}_line_stride," for x in types)} index_t mask_stride,
    ${loops.parameters("head", rank, types)} index_t heads, index_t blocks,
    index_t queries, index_t keys)
{
    local ${staged} slices[${size}] __attribute__((aligned(16)));
    local float shared[${tile.rows}][${team}] __attribute__((aligned(16)));
    ## Sixteen heads at a time stay in the cache. Their last rows, which see most keys, go first.
    const index_t band = (index_t)get_group_id(0) / blocks / 16 * 16;
    const index_t turn = get_group_id(0) - band * blocks, in_band = min(heads - band, (index_t)16);
    const index_t top = (blocks - 1 - turn / in_band) * ${tile.rows};
    const index_t end = ${f"min(keys, top + {tile.rows})" if is_causal else "keys"};
    ${loops.locate("head", rank, types, "band + turn % in_band")}
    ${memory.pointers(**types)} ${"".join(f"{x} += {x}_head;" for x in types)}
    const int item = get_local_id(0) % ${group_size};
    float most[${rows}], total[${rows}] = {0}, sum[${rows}][${sums}] = {0};
    ${each(r=rows)} most[r] = -INFINITY;
    ${"scale *= M_LOG2E_F;" * (power != "exp")}
% if cores:
    ${warps.exchange(emulated, "uint", group_size)}
    const int place = item % 4, own_row = item / 32 * ${8 * rows} + item % 32 / 4;
    const int score_first = (item % 8 + item / 16 % 2 * 8) * ${pitch} + item / 8 % 2 * 8;
    const int sum_first = ${second} + item % 16 * ${v_pitch} + item / 16 % 2 * 8;
    uint query[${rows // 2}][${deep // 16}][4] = {0}, weights[${rows // 2}][${scores // 4}][4];
    ${fetch("k", 0, tile.keys, deep, 0)}
    ${each(r=rows, n=depth // 8)} query[r / 2][n / 2][n % 2 * 2 + r % 2] =
        ((global const uint *)(q + min(top + ${row}, queries - 1) * q_line_stride))[4 * n + place];
% else:
    ## Four neighbours read two lines of each operand, which local memory serves fastest.
    const int place = item % 2 + item % ${2 * team} / 4 * 2;
    const int own_row = item / 2 % 2 + item / ${2 * team} * 2;
% endif
    ## With this power of two the weights add up to at most 1, so that no sum overflows.
    const float shrink = ${1 if cores else "as_float((63 + (int)clz((long)keys)) << 23)"};
    for (index_t first = 0; first < end; first += ${tile.keys}) {
        float score[${rows}][${scores}] = {0};
% if cores:
        ${arrive()} ${fetch("v", second, tile.keys, wide, "first")} ${multiply("score")}
% else:
        #pragma unroll 1
        for (int left = 0; left < ${deep}; left += ${tile.depth}) {
            ${fetch("q", 0, tile.rows, tile.depth, "top", "left", "queries")}
            ${fetch("k", second, tile.keys, tile.depth, "first", "left")} ${multiply("score")}
        }
% endif
        ${each(r=rows, c=scores)} score[r][c] *= scale;
% if "mask" in types:
        ${each(r=rows, c=scores)} {
            const index_t i = min(top + ${row}, queries - 1), j = min(first + ${key}, end - 1);
            const float x = ${lib.helper("memory", "spread", lib.type(types["mask"]))}(
                mask[i * mask_line_stride + j * mask_stride]);
            score[r][c] = ${"score[r][c] + x" if is_added else "x != 0 ? score[r][c] : -INFINITY"};
        }
% endif
        <% limit = "min(end, top + 1 + {})" if is_causal else "end" %>
        if (first + ${tile.keys} > ${limit.format(0)}) ${each(r=rows, c=scores)}
            if (first + ${key} >= ${limit.format(row)}) score[r][c] = -INFINITY;
        ${each(r=rows)} {  // A NaN slips past the maximum, but not past the total.
            float next = most[r];
            ${each(c=scores)} next = fmax(next, score[r][c]);
            shared[${row}][place] = next;
        }
        ${arrive()} ${fetch("k", 0, tile.keys, deep, f"first + {tile.keys}") if cores else ""}
        ${each(r=rows)} {
            float next = most[r], added = 0;
            ${each(n=team)} next = fmax(next, shared[${row}][n]);
            const float base = next == -INFINITY ? 0 : next, kept = ${power}(most[r] - base);
            ${each(c=scores)} added += score[r][c] = ${power}(score[r][c] - base) * shrink;
            ${each(n=sums)} sum[r][n] *= kept;
            most[r] = next, total[r] = fma(total[r], kept, added);
        }
% if cores:
        ${each(r=rows, n=scores // 2)}
            weights[r / 2][n / 2][n % 2 * 2 + r % 2] = halves(score[r][2 * n], score[r][2 * n + 1]);
        ${multiply("sum")}
% endif
% for front in range(0, 0 if cores else tile.keys, tile.depth):
        ${each(r=rows, c=tile.depth // team)}
            slices[${row} * ${pitch} + ${key}] = score[r][c + ${front // team}];
        ${fetch("v", second, tile.depth, wide, f"first + {front}")} ${multiply("sum")}
% endfor
    }
    ${arrive()} ${each(r=rows)} shared[${row}][place] = total[r]; ${arrive()}
    ${each(r=rows, n=sums // run)} {
        const int column = (n * ${team} + place) * ${run}, valid = min(${run}, ${width} - column);
        const float whole = ${" + ".join(f"shared[{row}][{n}]" for n in range(team))};
        float${run} x = (float${run})(${", ".join(f"sum[r][{run} * n + {i}]" for i in range(run))});
        x = ${f"whole == 0 ? (float{run})0 :" * ("mask" in types)} x * (1 / whole);
        if (top + ${row} >= queries || valid <= 0) continue;
        ${lib.helper("memory", "store", lib.type(dtype, run), "un" * (width % run > 0) + "aligned")}
            (out + (top + ${row}) * out_line_stride + column, 1, valid, x);
    }
}

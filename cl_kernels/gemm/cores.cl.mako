## A batch of matrix products on tensor cores, GPU form. tiles.cl.mako lists more parameters.
##
##   mode:     "float16", "tf32", "tf32x3" or "float64"
##   emulated: whether lib/warps.cl.mako writes portable C in place of PTX
##
## Slices are copied as they are into a ring of `tile.stages` local buffers, without waiting. A
## warp of 32 items sums warp_rows x warp_columns results, in blocks of 16 x 8. Item
## 4 * quad + place of a warp holds rows quad and quad + 8 of each block, at columns 2 * place and
## 2 * place + 1.
<%namespace name="tiles" file="/gemm/tiles.cl.mako"/>
<%namespace name="warps" file="/lib/warps.cl.mako"/>
<%
    itemsize = a.dtype.itemsize
    stored, sums = lib.type(a.dtype).stored, lib.type(sum_dtype, 4)
    word = "double" if mode == "float64" else "uint"
    step_depth = 16 if mode == "float16" else 8
    steps = tile.depth // step_depth
    downs, acrosses = range(tile.warp_rows // 16), range(tile.warp_columns // 8)
    stage_size = tile.depth * (tile.rows + tile.columns)
    start = {"a": 0, "b": tile.depth * tile.rows}
    chunk = 16 // itemsize

    def pitch(side):
        return tile.depth if side.along_depth else side.size(tile)

    def ordered(side, outer, k):
        """As (line, position in the line): a slice keeps the order that it has in memory."""
        return (outer, k) if side.along_depth else (k, outer)

    def swizzled(side, outer, k):
        """An element's index in its slice. Lines swap their 16-byte chunks about, so that those
        that a warp reads together lie in different banks."""
        line, position = ordered(side, outer, k)
        chunks = min(pitch(side) // chunk, 8)
        together = 1 if itemsize == 2 or itemsize == 4 and side.along_depth else 2
        swap = f"({line}) / {8 // chunks} % {chunks // together} * {together * chunk}"
        return f"({line}) * {pitch(side)} + (({position}) ^ ({swap}))"

    def element(side, outer, k):
        """The element (outer, k) on from this item's first, for constants of whole blocks."""
        line, position = ordered(side, outer, k)
        swapped = position % (8 * chunk)
        further = start[side.name] + line * pitch(side) + position - swapped
        return f"ring + reading + ({side.name}_first ^ {swapped}) + {further}"

    def corners(side):
        """(outer, k) of the four words of a block of 16, in the instruction's order."""
        k = step_depth // 2
        if side.name == "a":
            return [(0, 0), (8, 0), (0, k), (8, k)]
        return [(0, 0), (0, k), (8, 0), (8, k)]

    # (total, part of a, part of b) of each product
    terms = {
        "tf32": [("sum", "high_", "high_")],
        "tf32x3": [
            ("rest", "low_", "high_"),
            ("part", "high_", "high_"),
            ("rest", "high_", "low_"),
        ],
    }.get(mode, [("sum", "", "")])
    split_sums = [f"{down}_{across}" for down in downs for across in acrosses] * (mode == "tf32x3")
    blocks = {"a": downs, "b": range(tile.warp_columns // 16)}
%>
${warps.definitions(mode, emulated, stored, word, sums)}
<%def name="fetch(is_first)">
% for side in (a, b):
    % for load in side.loads(tile):
        if (${side.name}_loads${load}) {
            local ${stored} *to = ring + writing + ${start[side.name]} + ${side.name}_to${load};
        % if is_first:
            if (${side.name}_k${load} >= first_depth) {
                for (int lane = 0; lane < ${side.lanes}; lane++) to[lane] = 0;
            } else
        % endif
            {
                ${tiles.address(side, load)}
                ${warps.copy(emulated, "to", "from", side.lanes, itemsize)}
            }
        }
    % endfor
% endfor
        ${tiles.advance(is_first)}
</%def>
<%def name="next_stage(name)">
        ${name} = ${name} == ${(tile.stages - 1) * stage_size} ? 0 : ${name} + ${stage_size};
</%def>
<%def name="refill(condition)">
        if (${condition}) {
            ${fetch(False)}
        }
        ${warps.end_copies(emulated)}
        ${next_stage("writing")}
</%def>
<%def name="read(step)">
% for side in (a, b):
    % for block in blocks[side.name]:
        <% top, front = 16 * block, step_depth * step %>
        % if mode == "float16":
        <% load_blocks = "load_blocks" if side.along_depth else "load_blocks_transposed" %>
        ${side.name}${block} = ${load_blocks}(${element(side, top, front)}, ring, exchange);
        % else:
        <% places = [element(side, top + outer, front + k) for outer, k in corners(side)] %>
        ${side.name}${block} = (${word}4)(${", ".join(f"as_{word}(*({at}))" for at in places)});
        % endif
    % endfor
% endfor
</%def>
<%def name="multiply()">
        {
% for side in (a, b) if mode.startswith("tf32") else ():
    % for block in blocks[side.name]:
            <% x = f"{side.name}{block}" %>
            ## The cores cut a float to 10 bits of fraction. About half of the last one, added
            ## first, centres that error, and unlike an integer's carry it keeps NaN and infinity.
            const uint4 high_${x} = as_uint4(as_float4(${x}) * 0x1.0018p0f);
        % if mode == "tf32x3":
            const uint4 low_${x} = as_uint4(as_float4(${x}) - as_float4(high_${x} & 0xffffe000u));
        % endif
    % endfor
% endfor
% for total, left, right in terms:
    % for down in downs:
        % for across in acrosses:
            <%
                c = f"{total}{down}_{across}"
                b_half = f"b{across // 2}.{'hi' if across % 2 else 'lo'}"
            %>
            ${c} = multiply_blocks(${left}a${down}, ${right}${b_half}, ${c}, exchange);
        % endfor
    % endfor
% endfor
        }
</%def>
KERNEL(${tile.group_size}) gemm_cores(${tiles.parameters()})
{
    local ${stored} ring[${tile.stages * stage_size}] __attribute__((aligned(128)));
    ${warps.exchange(emulated, word, tile.group_size)}
    ${tiles.begin()}
    const int lane = item % 32, quad = lane / 4, place = lane % 4;
    const int a_warp = item / ${32 * tile.warps_across} * ${tile.warp_rows};
    const int b_warp = item / 32 % ${tile.warps_across} * ${tile.warp_columns};
% for side in (a, b):
    <%
        name = side.name
        outer, k = "quad", "place"
        if mode == "float16":  # each eight items name the lines of one corner
            low, high = "lane / 8 % 2 * 8", "lane / 16 * 8"
            outer, k = (low, high) if name == "a" else (high, low)
            if side.along_depth:
                outer += " + lane % 8"
            else:
                k += " + lane % 8"
    %>
    const int ${name}_first = ${swizzled(side, f"{name}_warp + {outer}", k)};
    % for load in side.loads(tile):
    const int ${name}_to${load} = ${swizzled(side, f"{name}_outer{load}", f"{name}_k{load}")};
    % endfor
    ${word}4 ${", ".join(f"{name}{block}" for block in blocks[name])};
% endfor
% for down in downs:
    % for kind in ("sum", "rest") if mode == "tf32x3" else ("sum",):
    ${sums} ${", ".join(f"{kind}{down}_{across} = 0" for across in acrosses)};
    % endfor
% endfor

    int reading = 0, writing = 0;
    const index_t slices = (own_depth - 1) / ${tile.depth} + 1;
    ${fetch(True)}
    ${warps.end_copies(emulated)}
    ${next_stage("writing")}
    for (int slice = 1; slice < ${tile.stages - 1}; slice++) {
        ${refill("slice < slices")}
    }
    for (index_t slices_left = slices; slices_left > 0; slices_left--) {
        ${warps.await_copies(emulated, tile.stages - 2)}
        barrier(CLK_LOCAL_MEM_FENCE);
    % for at in split_sums:
        float4 part${at} = 0;
    % endfor
    % for step in range(steps):
        ${read(step)}
        % if step == 0:
        ${refill(f"slices_left >= {tile.stages}")}
        % endif
        ${multiply()}
    % endfor
        ## The cores round their sums towards zero, so the leading terms are added up outside them.
    % for at in split_sums:
        sum${at} += part${at};
    % endfor
        ${next_stage("reading")}
    }

% for at in split_sums:
    ## An infinity has no low part: it would turn the sum into NaN.
    sum${at} += select((float4)(0), rest${at}, isfinite(sum${at}));
% endfor
    const int own_row = a_warp + quad, own_column = b_warp + 2 * place;
    ${tiles.write(2, [
        (16 * down + row, 8 * across, f"sum{down}_{across}.{half}")
        for down in downs for row, half in ((0, "lo"), (8, "hi")) for across in acrosses
    ])}
}

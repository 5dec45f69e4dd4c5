## Softmax, its logarithm, or the layer normalisation of rows that are contiguous. A group takes a
## row through three passes: the maximum, the sum of powers and the results; or the mean, the
## variance and the results. The later two find the row in the cache.
##
##   source_dtype, out_dtype, working_dtype
##   operation: "softmax", "log_softmax" or "layer_norm"
##   affine: which of "weight" and "bias" a normalisation has: contiguous rows of `working_dtype`
##   lanes, alignment: how many elements move at once, and whether each row starts aligned
##   group_size: 1 on CPUs, where there are then no barriers
##   held: if not 0, each item keeps up to this many packs in registers, and reads them once
##   rank: axes of the nest `row`
##
## Launch a group for each `rows_per_group` rows. The output may be the source itself.
<%
    t = lib.type(working_dtype, lanes)
    source_t, out_t = lib.type(source_dtype, lanes), lib.type(out_dtype, lanes)
    cast = lib.cast(source_t, t)
    loaded = f"{cast}({lib.helper('memory', 'load', source_t, alignment)}(from + at, 1, valid))"
    is_log, is_norm = operation == "log_softmax", operation == "layer_norm"
    value = "kept[pack]" if held else loaded
    power = value if held else f"exp({value} - most)"
    lane_numbers = f"({t.mask})({', '.join(map(str, range(lanes)))})"
%>
<%def name="each_pack()" filter="trim">
% if held:
        #pragma unroll
        for (int pack = 0; pack < ${held}; pack++) {
            const index_t at = (pack * ${group_size} + get_local_id(0)) * ${lanes};
            if (at >= columns) continue;
% else:
        for (index_t at = get_local_id(0) * ${lanes}; at < columns; at += ${group_size * lanes}) {
% endif
            const int valid = min((index_t)${lanes}, columns - at);
</%def>
## Declares `name`: the lanes of `name_lanes`, of every item, combined by `operation`.
<%def name="combine(name, operation)" filter="trim">
<% function = lib.op(operation, t.scalar, t.scalar) %>
        ${t.scalar} ${name} = ${name}_lanes${".s0" * (lanes > 1)};
% for lane in range(1, lanes):
        ${name} = ${function}(${name}, ${name}_lanes.s${f"{lane:x}"});
% endfor
% if group_size > 1:
        ## Two levels: few barriers, and every item ends with the same bits.
        <% side = min(group_size, 16) %>
        ${name}_items[get_local_id(0)] = ${name};
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) < ${side}) {
            for (int item = get_local_id(0) + ${side}; item < ${group_size}; item += ${side})
                ${name} = ${function}(${name}, ${name}_items[item]);
            ${name}_items[get_local_id(0)] = ${name};
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        ${name} = ${name}_items[0];
        for (int item = 1; item < ${side}; item++)
            ${name} = ${function}(${name}, ${name}_items[item]);
% endif
</%def>
## Declares `name`: the compensated sum over the row of the `term` that the caller declares.
<%def name="summed(name)" filter="trim">
        ${t} ${name}_lanes = 0, ${name}_lost = 0;
        ${each_pack()}
            ${caller.body()}
            const ${t} added = ${lane_numbers} < valid ? term : (${t})0;
            ${lib.snippet("compensated", "accumulate", t, name + "_lanes", name + "_lost", "added")}
        }
        ${name}_lanes += isfinite(${name}_lost) ? ${name}_lost : (${t})0;
        ${combine(name, "add")}
</%def>
KERNEL(${group_size}) ${operation}(
    ${memory.parameter("out", "")}, ${memory.parameter("source")},
    ${" ".join(capture(memory.parameter, name) + "," for name in affine)}
    ${f"{t.scalar} epsilon," * is_norm}
    ${loops.parameters("row", rank, ["out", "source"])}
    index_t rows, index_t columns, int rows_per_group)
{
    ${memory.pointers(out=out_t, source=source_t, **dict.fromkeys(affine, t))}
% if group_size > 1:
    local ${t.scalar} ${"sum" if is_norm else "most"}_items[${group_size}];
    local ${t.scalar} total_items[${group_size}];
    {
        const index_t row = get_group_id(0);
% else:
    for (index_t row = get_group_id(0) * rows_per_group;
         row < min(rows, (index_t)(get_group_id(0) + 1) * rows_per_group); row++) {
% endif
        ${loops.locate("row", rank, ["out", "source"], "row")}
        global const ${source_t.stored} *from = source + source_row;
% if held:
        ${t} kept[${held}];
        ${each_pack()}
            kept[pack] = ${loaded};
        }
% endif
% if is_norm:
        <%call expr="summed('sum')">const ${t} term = ${value};</%call>
        const ${t.scalar} mean = sum / columns;
        <%call expr="summed('total')">
            const ${t} gap = ${value} - mean, term = gap * gap;
        </%call>
        const ${t.scalar} scale = 1 / sqrt(total / columns + epsilon);
        ${each_pack()}
            ${t} result = (${value} - mean) * scale;
    % for name in affine:
            <% load = lib.helper("memory", "load", t, "unaligned") %>
            result ${"*" if name == "weight" else "+"}= ${load}(${name} + at, 1, valid);
    % endfor
% else:
        ## A NaN may slip past the maximum, but not past the sum.
        ${t} most_lanes = -INFINITY;
        ${each_pack()}
            const ${t} x = ${value};
            most_lanes = x > most_lanes ? x : most_lanes;
        }
        ${combine("most", "maximum")}
        <%call expr="summed('total')">
            const ${t} term = exp(${value} - most);
            ${"kept[pack] = term;" if held and not is_log else ""}
        </%call>
        const ${t.scalar} scale = ${"log(total)" if is_log else "1 / total"};
        ${each_pack()}
            const ${t} result = ${f"({value} - most) - scale" if is_log else f"{power} * scale"};
% endif
            <% store = lib.helper("memory", "store", out_t, alignment) %>
            ${store}(out + out_row + at, 1, valid, ${lib.cast(t, out_t)}(result));
        }
    }
}

## Packs a band of a convolution's columns into the panels of pack.cl.mako, straight from the
## image. CPU form. Element (outer, k) is at the offset of `outer` in the nest `pixel` plus that of
## k in `tap`.
##
##   source_dtype, sum_dtype
##   lanes, vectors: as in pack.cl.mako
##   pixel_rank, tap_rank
##
## Launch a group of one for each panel of each group of channels.
<%
    source_t, t = lib.type(source_dtype, lanes), lib.type(sum_dtype, lanes)
    cast = lib.cast(source_t, t)
    load, load_one = (lib.helper("memory", "load", each) for each in (source_t, source_t.scalar))

    def gathered(vector):
        return [f"{load_one}(from + pixels[{vector}][{lane}], 0, 1)" for lane in range(lanes)]
%>
KERNEL(1) gemm_pack_windows(
    ${memory.parameter("packed", "")}, ${memory.parameter("b")}, long first_outer,
    ${loops.parameters("pixel", pixel_rank, ["b"])}
    ${loops.parameters("tap", tap_rank, ["b"])}
    index_t group_stride, index_t outer, index_t depth, index_t panels)
{
    ${memory.pointers(b=source_t)}
    const index_t panel = get_group_id(0) % panels;
    b += get_group_id(0) / panels * group_stride;
    global ${t} *to = (global ${t} *)(packed_buffer + packed_offset)
        + (long)get_group_id(0) * depth * ${vectors};

    index_t pixels[${vectors}][${lanes}];
    bool is_run[${vectors}];
    for (int vector = 0; vector < ${vectors}; vector++) {
        is_run[vector] = true;
        for (int lane = 0; lane < ${lanes}; lane++) {
            const index_t in_band = min((panel * ${vectors} + vector) * ${lanes} + lane, outer - 1);
            ${loops.locate("pixel", pixel_rank, ["b"], "first_outer + in_band")}
            pixels[vector][lane] = b_pixel;
            is_run[vector] &= b_pixel == pixels[vector][0] + lane;
        }
    }
    <% last = tap_rank - 1 %>
    for (index_t k = 0; k < depth; k += tap_extent${last}) {
        ${loops.locate("tap", tap_rank, ["b"], "k")}
        global const ${source_t.stored} *from = b + b_tap;
        for (index_t ahead = 0; ahead < tap_extent${last};
             ahead++, from += b_tap_stride${last}, to += ${vectors}) {
% for vector in range(vectors):
            to[${vector}] = ${cast}(is_run[${vector}]
                ? ${load}(from + pixels[${vector}][0], 1, ${lanes})
                : ${values.vector(source_t, gathered(vector))});
% endfor
        }
    }
}

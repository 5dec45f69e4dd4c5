## Copies `length` lines of one panel, of which `available` elements exist, from `source` to
## `target` in `space`. The source's strides are <prefix>outer_stride and <prefix>depth_stride.
<%def name="pack(source_dtype, sum_dtype, is_conjugated, lanes, vectors,
                 space, target, source, prefix, available, length)">
<%
    source_t, t = lib.type(source_dtype, lanes), lib.type(sum_dtype, lanes)
    # A conjugated source has the sums' dtype.
    cast = lib.op("conj", t) if is_conjugated else lib.cast(source_t, t)
    load = lib.helper("memory", "load", source_t)
    across, down = prefix + "outer_stride", prefix + "depth_stride"
%>
        const int filled = min((index_t)${lanes * vectors}, ${available});
        global const ${source_t.stored} *from = ${source};
        ${space} ${t} *to = ${target};
        if (filled == ${lanes * vectors}) {
            for (int line = 0; line < ${length}; line++, from += ${down}, to += ${vectors}) {
% for vector in range(vectors):
                <% start = f"from + {vector * lanes} * {across}" %>
                to[${vector}] = ${cast}(${load}(${start}, ${across}, ${lanes}));
% endfor
            }
        } else {
            for (int line = 0; line < ${length}; line++, from += ${down}, to += ${vectors})
                for (int vector = 0; vector < ${vectors}; vector++) {
                    const int valid = min(${lanes}, filled - vector * ${lanes});
                    to[vector] = valid <= 0 ? ${lib.helper("values", "zero", t)}()
                        : ${cast}(${load}(from + vector * ${lanes} * ${across}, ${across}, valid));
                }
        }
</%def>

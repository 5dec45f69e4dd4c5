## Copies to each element of `out` the element of `source` that its index names on one axis.
##
##   word:  the C type that is moved
##   dtype: the indices' integer type. Each lies in -extent <= index < extent
##   rank, run, group_size: see walk.cl.mako
##
## The nest has the shape of `out`, and leaves the indexed axis of `source` to `axis_stride`.
## Launch any number of groups.
<%namespace name="memory" file="/lib/memory.cl.mako"/>
<%namespace name="walk" file="walk.cl.mako"/>
<%
    t = lib.type(dtype)
    operands = ["out", "source", "indices"]
%>
KERNEL(${group_size}) gather(
    ${memory.parameter("out", "", "restrict")}, ${memory.parameter("source")},
    ${memory.parameter("indices")},
    ${walk.parameters(rank, operands)}, index_t extent, index_t axis_stride)
{
    global ${word} *out = (global ${word} *)(out_buffer + out_offset);
    global const ${word} *source = (global const ${word} *)(source_buffer + source_offset);
    ${memory.pointer("indices", t)}
    <%walk:each_element rank="${rank}" operands="${operands}"
        run="${run}" group_size="${group_size}">
        ${walk.slot()}
        out[out_at] = source[source_at + slot * axis_stride];
    </%walk:each_element>
}

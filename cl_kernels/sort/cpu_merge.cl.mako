## Merges neighbouring sorted runs of `width`, CPU form; see order.cl.mako. A work item finds the
## stretches of both runs that make up its tile of the result, and merges them.
##
##   tile: elements in a tile
##
## Launch a group of one per tile.
<%namespace name="order" file="order.cl.mako"/>
<%namespace name="serial" file="serial.cl.mako"/>
${order.order(dtype)}
${order.split("global", "index_t")}
KERNEL(1) merge_runs(${order.parameters(positions)}, index_t width)
{
    ${order.pointers(positions)}
    ${order.share_of_merge(tile)}
    const index_t lefts_before = global_split(source + pair, left, right, begin, descending);
    const index_t lefts_after = global_split(source + pair, left, right, end, descending);
    index_t a = pair + lefts_before, b = pair + left + (begin - lefts_before);
    index_t a_end = pair + lefts_after, b_end = pair + left + (end - lefts_after);
    <%serial:merge values="source" whole="index_t" first="pair + begin">
        ${order.write(positions, "place", "source[taken]", "source_positions[taken]")}
    </%serial:merge>
}

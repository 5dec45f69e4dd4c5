## Copies one operand, seen as (outer, depth), into panels that the product's CPU form reads
## in order. This absorbs strides, transposes and casts.
##
##   packed[matrix][panel][k][width], padded with values whose sums are never written
##
##   source_dtype, sum_dtype, is_conjugated
##   lanes, vectors: a panel is lanes * vectors wide, and is stored as values of `lanes` lanes
##   batch_rank
##
## Launch a group of one for each patch of panels_per_item panels by depth_per_item, per matrix.
<%namespace name="packing" file="/gemm/panels.cl.mako"/>
<%
    source_t, t = lib.type(source_dtype, lanes), lib.type(sum_dtype, lanes)
    width = lanes * vectors
%>
KERNEL(1) gemm_pack(
    ${memory.parameter("packed", "")}, ${memory.parameter("source")},
    ${loops.parameters("batch", batch_rank, ["source"])}
    index_t outer_stride, index_t depth_stride, index_t outer, index_t depth, index_t panels,
    int panels_per_item, int depth_per_item, int items_across, int items_deep)
{
    ${memory.pointers(source=source_t)}
    global ${t} *packed = (global ${t} *)(packed_buffer + packed_offset);
    const index_t item = get_group_id(0), matrix = item / (items_across * items_deep);
    const index_t first_panel = item % items_across * panels_per_item;
    const index_t first_k = item / items_across % items_deep * depth_per_item;
    const index_t end_panel = min(panels, first_panel + panels_per_item);
    const index_t end_k = min(depth, first_k + depth_per_item);
    ${loops.locate("batch", batch_rank, ["source"], "matrix")}

    for (index_t panel = first_panel; panel < end_panel; panel++) {
        ${packing.pack(
            source_dtype, sum_dtype, is_conjugated, lanes, vectors, "global",
            f"packed + (((long)matrix * panels + panel) * depth + first_k) * {vectors}",
            f"source + source_batch + panel * {width} * outer_stride + first_k * depth_stride",
            "", f"outer - panel * {width}", "end_k - first_k")}
    }
}

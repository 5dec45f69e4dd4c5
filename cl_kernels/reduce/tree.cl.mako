## A reduction, GPU form. With a product as its element it is the matrix-vector kernel.
##
## A group is a grid of `members` work items per output by group_size / members outputs. Each
## item strides over its share of the reduced axes; a tree in local memory combines the members.
##
##   recipe, outputs, arguments, scalars: what to compute, and its operands
##   kept_rank, reduced_rank: axes of the nests `kept` and `reduced`
##   along: the nest, "kept" or "reduced", that is fastest in memory. Neighbouring items follow
##          it, and its last axis counts packs of `lanes` elements, which must fill it exactly
##   unroll, rounds: a block has `rounds` times `unroll` steps
##
## Launch groups_per_split groups for each split of the reduced axes. Each split writes its own
## outputs, `split_stride` apart.
<%namespace name="state" file="state.cl.mako"/>
<%
    fields = state.module.fields
    inputs = [x.name for x in arguments if x.role != "scalar"]
    walked = [x.name for x in outputs] + inputs
    out_lanes = lanes if along == "kept" else 1
    result = "folded1_" if along == "reduced" else "total"
    has_blocks = recipe.is_compensated  # nothing else gains from them
    accumulator = "block" if has_blocks else "total"

    def offset(x):
        return f"{x.name}_kept + {x.name}_reduced"
%>
<%def name="in_block()">
% if has_blocks:
            ${state.reset(recipe, lanes, "block")}
% endif
            ${caller.body()}
% if has_blocks:
            ${state.absorb_block(recipe, lanes)}
% endif
</%def>
<%def name="take(step)">
                ${loops.locate("reduced", reduced_rank, inputs, step)}
                ${state.element(recipe, lanes, arguments, offset, lanes)}
                ${state.combine(recipe, lanes, accumulator, fields(recipe, "element"))}
</%def>
KERNEL(${group_size}) reduce_tree(
    ${state.parameters(outputs, arguments, scalars, kept_rank, reduced_rank)}
    index_t kept_count, int members, index_t groups_per_split)
{
    ${io.pointers(outputs + arguments)}
    const int item = get_local_id(0), outputs_per_group = ${group_size} / members;
% if along == "reduced":
    const int member = item & (members - 1), output = item / members, member_pitch = 1;
% else:
    const int member = item / outputs_per_group, output = item & (outputs_per_group - 1);
    const int member_pitch = outputs_per_group;
% endif
    const index_t split = (index_t)get_group_id(0) / groups_per_split;
    const index_t group_in_split = (index_t)get_group_id(0) - split * groups_per_split;
    const index_t kept = group_in_split * outputs_per_group + output;
    ${loops.locate("kept", kept_rank, walked, "min(kept, kept_count - 1)")}

    ${state.declare(recipe, lanes, "total")}
    ${state.declare(recipe, lanes, "lost")}
    ${state.declare(recipe, lanes, "block")}
    ${state.reset(recipe, lanes, "total")}
    ${state.reset(recipe, lanes, "lost")}
    if (kept < kept_count) {
        index_t step = split * steps_per_split;
        const index_t end = step + min(steps_per_split, steps - step);
        for (step += member; step + ${unroll - 1} * members < end; step += ${unroll} * members) {
            <%call expr="in_block()">
% if rounds > 1:
            for (int left = ${rounds};; step += ${unroll} * members) {
% endif
            #pragma unroll
            for (int ahead = 0; ahead < ${unroll}; ahead++) {
                ${take("step + ahead * members")}
            }
% if rounds > 1:
                if (--left == 0 || end - step <= ${2 * unroll - 1} * members) break;
            }
% endif
            </%call>
        }
        <%call expr="in_block()">
        for (; step < end; step += members) {
            ${take("step")}
        }
        </%call>
        ${state.settle(recipe, lanes)}
    }
% if along == "reduced":
    ${state.fold_lanes(recipe, lanes, fields(recipe, "total"))}
% endif

% for field, (name, dtype) in enumerate(zip(fields(recipe, "shared"), recipe.state_dtypes)):
    <% t = lib.type(dtype, out_lanes) %>
    % if context.get("is_function"):
    ## Only a kernel can declare local memory, so a megakernel passes its own.
    local ${t} *${name} = (local ${t} *)(scratch + ${16 * group_size * field});
    % else:
    local ${t} ${name}[${group_size}];
    % endif
% endfor
    ## Each round's upper half hands its states down, in slots that no later round writes.
    for (int gap = members / 2; gap > 0; gap /= 2) {
        if (member >= gap && member < 2 * gap) {
% for name, own in zip(fields(recipe, "shared"), fields(recipe, result)):
            ${name}[item] = ${own};
% endfor
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        <% handed_down = fields(recipe, "shared", "[item + gap * member_pitch]") %>
        if (member < gap) ${state.combine(recipe, out_lanes, result, handed_down)}
    }
    if (member == 0 && kept < kept_count) {
        ${state.write(recipe, out_lanes, fields(recipe, result), outputs, scalars, out_lanes)}
    }
}

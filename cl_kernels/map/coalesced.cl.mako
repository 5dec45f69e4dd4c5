## An element-wise expression, GPU form: neighbouring work items take neighbouring packs.
##
##   expression, outputs, arguments: what to compute, and its operands
##   rank:  axes of the nest `pack`, whose fastest axis counts packs, not elements
##   lanes: elements in a pack. Above 1, every tensor's access is "aligned" or "repeated"
##   steps: packs that a work item loads before it stores any, to keep the memory busy
##   walks: for each operand but the scalars, the first one with its strides; or () for its own
##   group_size
##
## Launch any number of groups: they stride over the packs.
<%
    operands = outputs + arguments
    names = [x.name for x in operands if x.role != "scalar"]
    walk_of = dict(zip(names, walks or names))
    walked = list(dict.fromkeys(walk_of.values()))
    written = list(dict.fromkeys(walk_of[x.name] for x in outputs))
    loaded = [x for x in arguments if not x.is_table]
    fastest = rank - 1
    columns_left = f"columns - pack_at{fastest} * {lanes}"
    valid = "1" if lanes == 1 else f"(int)min((index_t){lanes}, {columns_left})"

    def offset(x):
        return f"{walk_of.get(x.name)}_pack"

    def stride(x):
        return f"{walk_of.get(x.name)}_lane_stride"

    def inputs(step):
        return [x.name if x.is_table else f"{x.name}_step{step}" for x in arguments]
%>
KERNEL(${group_size}) map_coalesced(
    ${io.parameters(operands)}
    ${loops.parameters("pack", rank, walked)}
    ${" ".join(f"index_t {name}_lane_stride," for name in walked)}
    index_t columns, index_t packs, index_t blocks)
{
    ${io.pointers(operands)}
    for (uindex_t block = get_group_id(0); block < blocks; block += get_num_groups(0)) {
        const index_t first = block * ${group_size * steps} + get_local_id(0);
% for step in range(steps):
    % for x in loaded:
        <% t = lib.type(x.dtype, lanes) %>
        ${t} ${x.name}_step${step} = ${lib.helper("values", "zero", t)}();
    % endfor
        if (first + ${step * group_size} < packs) {
            ${loops.locate("pack", rank, walked, f"first + {step * group_size}")}
    % for x in loaded:
            ${x.name}_step${step} = ${io.read(x, lanes, offset(x), stride(x), valid)};
    % endfor
        }
% endfor
% for step in range(steps):
        if (first + ${step * group_size} < packs) {
            ${loops.locate("pack", rank, written, f"first + {step * group_size}")}
            ${io.compute(expression, lanes, inputs(step), outputs, offset, stride, valid)}
        }
% endfor
    }
}

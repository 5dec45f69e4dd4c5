## The loop that the kernels of gathers and scatters run. `_plans/take/plan.py` computes its
## constants.
##
## A unit of work is `run` elements along the last axis of the nest `unit`: one on GPUs, where
## neighbouring items take neighbouring elements, and a stretch of a row on CPUs. Each `sharers`
## groups make one walk over all units.

<%def name="parameters(operands)" filter="trim">
    ${loops.parameters("unit", rank, operands)}
    ${" ".join(f"index_t {name}_lane_stride," for name in operands)}
    index_t columns, index_t units, index_t blocks, int units_per_item, uint sharers
</%def>

## Declares `slot`, where the element's index points. The sign is tested in the indices' own type:
## Mesa miscompares an int that was widened to a long. Another thread may have written a bad index
## since the check, and that must not reach outside the buffer.
<%def name="slot()" filter="trim">
        const index_t slot = min(
            (uindex_t)(indices[indices_at] + (indices[indices_at] < 0 ? extent : 0)),
            (uindex_t)(extent - 1));
</%def>

## Runs the caller's body at each element, with `<operand>_at` as each operand's offset. `ahead` is
## code that may take a unit's first elements itself, by advancing `lane`.
<%def name="each_element(operands, ahead='')">
    for (uindex_t block = (uint)get_group_id(0) % sharers; block < blocks; block += sharers)
    for (int turn = 0; turn < units_per_item; turn++) {
        const index_t unit = (block * units_per_item + turn) * ${group_size} + get_local_id(0);
        if (unit >= units) break;
        ${loops.locate("unit", rank, operands, "unit")}
        <% remaining = f"columns - unit_at{rank - 1} * {run}" %>
        const int length = ${1 if run == 1 else f"min((index_t){run}, {remaining})"};
        int lane = 0;
        ${ahead}
        for (; lane < length; lane++) {
% for name in operands:
            const index_t ${name}_at = ${name}_unit + lane * ${name}_lane_stride;
% endfor
            ${caller.body()}
        }
    }
</%def>

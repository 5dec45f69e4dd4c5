## Walks a loop nest. `_plans/common/nests.py` computes the constants that these defs name.

## A nest called `nest`: per axis, slowest first, its extent, the constants that divide by it,
## and a stride for each of `operands`.
<%def name="parameters(nest, rank, operands)" filter="trim">
% for axis in range(rank):
    % if axis:
    index_t ${nest}_extent${axis}, uindex_t ${nest}_magic${axis}, int ${nest}_shift${axis},
    % endif
    ${" ".join(f"index_t {operand}_{nest}_stride{axis}," for operand in operands)}
% endfor
</%def>

## Declares, for the element `number` of the nest, `<operand>_<nest>`: each operand's offset.
## Also `<nest>_at<axis>`: its coordinates.
<%def name="locate(nest, rank, operands, number)" filter="trim">
    index_t ${nest}_at0 = ${number};
% for axis in reversed(range(1, rank)):
    const index_t ${nest}_rest${axis} =
        quotient(${nest}_at0, ${nest}_magic${axis}, ${nest}_shift${axis});
    const index_t ${nest}_at${axis} = ${nest}_at0 - ${nest}_rest${axis} * ${nest}_extent${axis};
    ${nest}_at0 = ${nest}_rest${axis};
% endfor
% for operand in operands:
    <% terms = [f"{nest}_at{axis} * {operand}_{nest}_stride{axis}" for axis in range(rank)] %>
    const index_t ${operand}_${nest} = ${" + ".join(terms)};
% endfor
</%def>

## A scan along lines that lie close in memory, GPU form; see state.cl.mako. A team of
## 2^team_shift items moves a chunk through local memory, where each has a stretch of its own.
##
##   per_item: elements in a stretch. Odd, so that neighbouring items use different banks
##
## Launch a team per unit.
<%namespace name="scan" file="state.cl.mako"/>
## Only the totals of a segmented scan depend on the order of the elements.
<% is_staged = not is_totals or recipe.is_segmented %>
${scan.state(recipe, source)}
KERNEL(${group_size}) scan_teams(
    ${scan.parameters(recipe, source, is_totals, rank)}, int team_shift)
{
    local state_t partial[${2 * group_size}];
    const int item = get_local_id(0), team = 1 << team_shift, member = item & (team - 1);
    const index_t unit = get_group_id(0) * (${group_size} >> team_shift) + (item >> team_shift);
    ${scan.locate(is_totals, rank, "min(unit, units - 1)", f"unit < units ? team * {per_item} : 0")}
    state_t running = nothing();
    source_t loaded[${per_item}];
% for k in range(per_item):
    loaded[${k}] = source[max(min(member + ${k} * team, count - 1), 0) * source_step];
% endfor
% if is_staged:
    local out_t staged[${group_size * per_item}];
    local out_t *chunk = staged + (item - member) * ${per_item};
    const int first = member * ${per_item};
    % for k in range(per_item):
    chunk[member + ${k} * team] = element_of(loaded[${k}]);
    % endfor
    ## In place, the loads that were clamped to the chunk read what another item will write.
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    #pragma unroll
    for (int k = 0; k < ${per_item}; k++)
        if (first + k < count)
            running = joined(running, lifted(chunk[first + k], start_unit + first + k));
% else:
    #pragma unroll
    for (int k = 0; k < ${per_item}; k++)
        if (member + k * team < count) running = joined(running, lifted(element_of(loaded[k]), 0));
% endif
    ${scan.team_scan(group_size, "team")}
% if is_totals:
    if (member == team - 1 && count > 0) *totals = through;
% else:
    if (start_unit > 0) running = joined(totals[-totals_step], running);
    #pragma unroll
    for (int k = 0; k < ${per_item}; k++)
        if (first + k < count) {
            running = joined(running, lifted(chunk[first + k], start_unit + first + k));
            chunk[first + k] = result_of(running);
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    #pragma unroll
    for (int k = 0; k < ${per_item}; k++)
        if (member + k * team < count)
            out[(member + k * team) * out_step] = chunk[member + k * team];
% endif
}

## Several reductions over the same rows, and the element-wise work between and after them.
##
## Each stage is a function. A reduction's is its own kernel, unchanged, so it gives the same bits.
## Every stage gives a group the same rows, so a group waits only for itself, and finds its rows
## in the cache. Results pass from stage to stage through global memory.
##
##   stages: for each, its template, that template's parameters, and its counts of tensors and
##           scalars. The template "" stands for element-wise work: see rows.cl.mako
##   group_size
##
## The kernel takes the tensors of all stages, then their scalars, then their constants. Those of
## stage 0 have the prefix `s0_`. Launch the groups that each stage would have on its own.
<%!
    import re
%>
<%namespace name="rows" file="rows.cl.mako"/>
<%
    # A megakernel may hold several of these kernels, so their functions need different names.
    name = re.search(r"(\w+)\(", context.get("head", "reduce("))[1] + "_stage"
    declared, passed = [[], [], []], []
%>
% for number, (template, parameters, tensors, scalars) in enumerate(stages):
<%
    start = f"INLINE void {name}{number}(const int group, local uchar *scratch,"
    if template:
        function = lib.as_function(template, dict(parameters), start)
    else:
        function = capture(rows.element_wise, start, **dict(parameters))
    listed = function.partition(start)[2].partition(")")[0].split(",")
    own = [re.sub(r"\w+$", rf"s{number}_\g<0>", each.strip()) for each in listed]
    cuts = 0, 2 * tensors, 2 * tensors + scalars, len(own)
    for kind, first, end in zip(declared, cuts, cuts[1:]):
        kind += own[first:end]
    passed.append([re.search(r"\w+$", each)[0] for each in own])
%>
${function}
% endfor
KERNEL(${group_size}) reduce_stages(
    ${",\n    ".join(sum(declared, []))})
{
% if not context.get("is_function") and group_size > 1:
    local ulong4 words[${group_size}];
    local uchar *scratch = (local uchar *)words;
% elif not context.get("is_function"):
    local uchar *scratch = 0;
% endif
% for number, arguments in enumerate(passed):
    ${name}${number}(get_group_id(0), scratch, ${", ".join(arguments)});
    % if group_size > 1 and (context.get("is_function") or number + 1 < len(passed)):
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    % endif
% endfor
}

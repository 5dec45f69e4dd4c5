## Runs many small launches as one. A single group walks a table that has a row for each launch,
## and runs that launch's groups one after another. Their kernels are its functions, unchanged, so
## they give the same bits.
##
##   members: for each kernel, a `Member` of _plans/megakernel/plan.py
##   buffers: how many buffers the rows can name
##   group_size, local_bytes: what the members need
##
## A row is a run of words: the member's number, its count of groups, and its arguments.
##   a tensor:   the buffer's number; a byte offset; which word of `values` adds to that offset
##   a scalar:   its byte position in `values`
##   a constant: its value
##
## Launch one group.
#undef get_group_id
#undef get_num_groups
#define get_group_id(axis) group
#define get_num_groups(axis) groups
% for number, member in enumerate(members):
<% head = f"static void member{number}(const int group, const int groups, local uchar *scratch," %>
${lib.as_function(member.template, dict(member.parameters), head)}
% endfor
KERNEL(${group_size}) megakernel_walk(
    ${memory.parameter("table")}, ${memory.parameter("values")},
% for number in range(buffers):
    ${memory.parameter(f"data{number}", "")},
% endfor
    int rows)
{
% if local_bytes:
    local ulong4 words[${local_bytes // 32}];
    local uchar *scratch = (local uchar *)words;
% else:
    local uchar *scratch = 0;
% endif
    global uchar *data[${buffers}];
% for number in range(buffers):
    data[${number}] = data${number}_buffer;
% endfor
    global const uchar *values = values_buffer + values_offset;
    global const long *offsets = (global const long *)values;
    global const long *row = (global const long *)(table_buffer + table_offset);
    for (int done = 0; done < rows; done++) {
        const int groups = row[1];
        switch ((int)row[0]) {
% for number, member in enumerate(members):
<%
    at, arguments = 2, []
    for _ in range(member.tensors):
        arguments += [f"data[row[{at}]]", f"row[{at + 1}] + offsets[row[{at + 2}]]"]
        at += 3
    for kind in member.scalars:
        arguments.append(f"*(global const {kind} *)(values + row[{at}])")
        at += 1
    for kind in member.constants:
        arguments.append(f"({kind})row[{at}]")
        at += 1
%>
        case ${number}:
            for (int group = 0; group < groups; group++) {
                member${number}(group, groups, scratch, ${", ".join(arguments)});
    % if member.template == "reduce/tree":
                barrier(CLK_LOCAL_MEM_FENCE);
    % endif
            }
            row += ${at};
            break;
% endfor
        }
% if group_size > 1:
        barrier(CLK_GLOBAL_MEM_FENCE);
% endif
    }
}

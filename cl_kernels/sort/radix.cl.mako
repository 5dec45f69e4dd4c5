## What the radix kernels share; see also order.cl.mako. A pass counts a digit of each element,
## scans the counts twice, and then acts on them. Every kernel but the scan takes a `method`:
##   "sort":      scatters by each byte of the keys, lowest first
##   "select":    picks each byte, highest first, of the elements at `ranks` places of each row
##   "partition": scatters once, by where a key lies among the `ranks` pivots in `found`
##
## A line is a row, or for "select" one of its ranks. A chunk is a run of a row's tiles. The tables:
##   earlier: for each (row, tile, digit), the count in the earlier tiles of its chunk
##   counts:  for each (line, digit, chunk), a count, and after its scan that in earlier chunks
##   totals:  for each (line, digit), a count, and after its scan that of the lesser digits
##   varying: a bit for each byte in which the keys of a row differ, from the first pass's count
##
## A later pass does nothing if its byte does not vary. Those that remain write to `even` and `odd`
## in turn, so that the last writes to `even`.
<%namespace name="order" file="order.cl.mako"/>

## word_t, and the functions `radix_key` and `digit_of`, also for vectors of 16.
<%def name="definitions()">
${order.order(dtype)}
typedef ${"ulong" if dtype.itemsize == 8 else "uint"} word_t;
#define SIGN ((word_t)1 << ${8 * dtype.itemsize - 1})
#define ONES (SIGN + (SIGN - 1))
#define IS_SKIPPED (!is_first && !(*varying >> digit_shift / 8 & 1))
#define LATER_PASSES popcount((*varying & ((1 << passes) - 1)) >> digit_shift / 8 >> 1)
% for lanes in ("", "16")[: 1 + (group_size == 1)]:
<% word = ("ulong" if dtype.itemsize == 8 else "uint") + lanes %>
${order.key_function(f"radix_key{lanes}", lib.type(dtype), lanes, method == "select")}
## A selection gives 256 for a key whose higher bytes are not those of `marks[0]`.
INLINE ${word} digit_of${lanes}(${word} key, const word_t *marks, int digit_shift)
{
    % if method == "sort":
    return key >> digit_shift & 255;
    % elif method == "select":
    return min(((key & ONES) >> digit_shift) ^ marks[0], (${word})256);
    % else:
    return abs(${" + ".join(f"(key > marks[{k}]) + (key >= marks[{k}])" for k in range(ranks))});
    % endif
}
% endfor
</%def>

## A kernel's parameters, up to the opening of its body. `more` has further tensors and their types.
<%def name="parameters(**more)" filter="trim">
<%
    tensors = dict.fromkeys(("earlier", "counts", "totals"), "index_t") | {"varying": "int"}
    tensors |= {"input": "const value_t"} | dict.fromkeys(("even", "odd"), "value_t")
    tensors |= {"found": "value_t" if method == "select" else "const value_t"} | more
%>
% for name, kind in tensors.items():
    ${memory.parameter(name, "const" if "const" in kind else "")},
% endfor
    index_t length, index_t tiles_per_row, index_t tiles_per_chunk, index_t chunks_per_row,
    int descending, int digit_shift, int is_first, int passes)
{
% for name, kind in tensors.items():
    global ${kind} *${name} = (global ${kind} *)(${name}_buffer + ${name}_offset);
% endfor
</%def>

## Declares the pass's `source`, and the `marks` of `row`, or for "select" of `line`. A selection
## keeps in `found` the `known` key, whose higher bytes are settled. Of a row's lines that agree in
## those, only the first, their `leader`, is counted.
<%def name="this_line()" filter="trim">
    global const value_t *source =
        ${"!is_first ? (LATER_PASSES % 2 ? even : odd) : " * (method == "sort")}input;
    word_t marks[${max(ranks, 1)}];
% if method == "select":
    const word_t known = is_first ? radix_key(input[row * length], 0) & ONES : found[line];
    marks[0] = known >> digit_shift >> 8 << 8;
    index_t leader = row * ${ranks};
    while (!is_first && (found[leader] ^ known) >> digit_shift >> 8) leader++;
% elif method == "partition":
    for (int k = 0; k < ${ranks}; k++) marks[k] = radix_key(found[row * ${ranks} + k], 0);
% endif
</%def>

## Opens a scatter, which has a group for each tile: its `count` elements start at `start`.
<%def name="scatter(tile)" filter="trim">
<% sides = dict.fromkeys(("even_positions", "odd_positions"), "index_t") if positions else {} %>
KERNEL(${group_size}) scatter_digits(${parameters(**sides)}
    if (IS_SKIPPED) return;
    const index_t row = (index_t)get_group_id(0) / tiles_per_row,
        number = (index_t)get_group_id(0) - row * tiles_per_row, chunk = number / tiles_per_chunk;
    const index_t column = number * ${tile}, start = row * length + column;
    const int count = min((index_t)${tile}, length - column), later = LATER_PASSES;
    const bool is_last = later == 0;
    ${this_line()}
    global value_t *target = later % 2 ? odd : even;
% if positions:
    global index_t *target_positions = later % 2 ? odd_positions : even_positions;
    global const index_t *source_positions = later % 2 ? even_positions : odd_positions;
% endif
</%def>

<%def name="digit(value)" filter="trim">
(uint)digit_of(radix_key(${value}, descending), marks, digit_shift)
</%def>

## After both scans: where this tile's first element with `digit` goes.
<%def name="destination()" filter="trim">
row * length + totals[row * 256 + digit] + earlier[get_group_id(0) * 256 + digit]
            + (chunk ? counts[(row * 256 + digit) * chunks_per_row + chunk] : 0)
</%def>

## Declares `before` and `total`: the sums of `sum` over the group's earlier items, and over all.
## `partial` is a local array of twice the group's size.
<%def name="group_scan(kind, group_size)" filter="trim">
<% levels = group_size.bit_length() - 1 %>
    ${kind} running = sum;
% for level in range(levels + 1):
    partial[${level % 2 * group_size} + item] = running;
    barrier(CLK_LOCAL_MEM_FENCE);
    % if level < levels:
    if (item >= ${1 << level}) running += partial[${level % 2 * group_size} + item - ${1 << level}];
    % endif
% endfor
    <% last = levels % 2 * group_size + group_size - 1 %>
    const ${kind} before = running - sum, total = partial[${last}];
</%def>

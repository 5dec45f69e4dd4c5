## What the kernels of the stable sorts share: the order, the parameters, the merge path.
##
## Every kernel that moves elements takes
##   dtype:      the elements' type
##   positions:  whether each element carries its first position in its row, for `argsort`
## and sorts `rows` contiguous rows of `length` elements, from `source` into `target`. Positions
## are index_t between launches. The launch with `is_last` writes them as long, and no values.

## `name(a, descending)`: unsigned keys in the order of the real elements whose bits are in `a`.
## Both zeros have one key, and NaN has the greatest in either direction. With `is_strict`, -0.0
## comes before 0.0, so that a key gives its number back.
<%def name="key_function(name, t, lanes='', is_strict=False)">
<%
    bits = t.bits // 2 if t.kind == "c" else t.bits
    key, suffix = ("ulong", "ul") if bits == 64 else ("uint", "u")
    sign = f"{1 << bits - 1:#x}{suffix}"
%>
INLINE ${key}${lanes} ${name}(${key}${lanes} a, int descending)
{
% if t.kind in "fc":
    const ${key}${lanes} size = a & (${sign} - 1);
    <% infinity = {16: 0x1F << 10, 32: 0xFF << 23, 64: 0x7FF << 52}[bits] %>
    const ${key}${lanes} ranked = a >> ${bits - 1} == (${key})descending
        ? ${sign} + size : ${sign} - ${int(is_strict)} - size;
    return size > ${hex(infinity)}${suffix} ? (${key}${lanes})NAN_KEY : ranked;
% elif t.kind == "b":
    return min(a, (${key}${lanes})1) ^ -(${key})descending;
% else:
    return a ^ ${sign if t.kind == "i" else "0" + suffix} ^ -(${key})descending;
% endif
}
</%def>

## value_t, and precedes(a, b, descending). Elements move and compare as bits, so no device can
## flush a denormal or change a NaN.
<%def name="order(dtype)">
<%
    t = lib.type(dtype)
    bits = t.bits // 2 if t.kind == "c" else t.bits
    word = {8: "uchar", 16: "ushort", 32: "uint", 64: "ulong"}[bits]
    key = "ulong" if bits == 64 else "uint"
%>
typedef ${word}${"2" if t.kind == "c" else ""} value_t;
#define NAN_KEY (~(${key})0)
${key_function("key_of", t)}
INLINE bool precedes(value_t a, value_t b, int descending)
{
% if t.kind == "c":
    const ${key} a_re = key_of(a.x, descending), a_im = key_of(a.y, descending);
    const ${key} b_re = key_of(b.x, descending), b_im = key_of(b.y, descending);
    ## NumPy's classes, in order: x + yj, x + NaNj, NaN + yj, NaN + NaNj.
    const int a_class = 2 * (a_re == NAN_KEY) + (a_im == NAN_KEY);
    const int b_class = 2 * (b_re == NAN_KEY) + (b_im == NAN_KEY);
    return a_class != b_class ? a_class < b_class : a_re != b_re ? a_re < b_re : a_im < b_im;
% else:
    return key_of(a, descending) < key_of(b, descending);
% endif
}
</%def>

## `<space>_split`: how many of the first `count` elements of the merge of two sorted runs come
## from the left one, which wins ties. The right run follows the left in memory.
<%def name="split(space, whole)">
INLINE ${whole} ${space}_split(
    ${space} const value_t *runs, ${whole} left, ${whole} right, ${whole} count,
    int descending)
{
    ${whole} low = max(count - right, (${whole})0), high = min(count, left);
    while (low < high) {
        const ${whole} middle = low + (high - low) / 2;
        if (precedes(runs[left + (count - 1 - middle)], runs[middle], descending)) high = middle;
        else low = middle + 1;
    }
    return low;
}
</%def>

<%def name="parameters(positions)" filter="trim">
    ${memory.parameter("target", "", "restrict")},
    ${memory.parameter("source", "const", "restrict")},
% if positions:
    ${memory.parameter("target_positions", "", "restrict")},
    ${memory.parameter("source_positions", "const", "restrict")},
% endif
    index_t rows, index_t length, index_t tiles_per_row, int descending, int is_last
</%def>

<%def name="pointers(positions)" filter="trim">
    global value_t *target = (global value_t *)(target_buffer + target_offset);
    global const value_t *source = (global const value_t *)(source_buffer + source_offset);
% if positions:
    global index_t *target_positions =
        (global index_t *)(target_positions_buffer + target_positions_offset);
    global const index_t *source_positions =
        (global const index_t *)(source_positions_buffer + source_positions_offset);
% endif
</%def>

<%def name="write(positions, at, value, position)" filter="trim">
% if positions:
    if (is_last) {
        ((global long *)target_positions)[${at}] = ${position};
    } else {
        target[${at}] = ${value};
        target_positions[${at}] = ${position};
    }
% else:
    target[${at}] = ${value};
% endif
</%def>

## For a merge of neighbouring sorted runs of `width`, a multiple of `tile`, declares this group's
## share: the elements `begin` to `end` of the merge of the runs at `pair`, of `left` and `right`.
<%def name="share_of_merge(tile)" filter="trim">
    const index_t row = (index_t)get_group_id(0) / tiles_per_row;
    const index_t column = ((index_t)get_group_id(0) - row * tiles_per_row) * ${tile};
    const index_t pair_column = column / width / 2 * 2 * width, pair = row * length + pair_column;
    const index_t left = min(width, length - pair_column),
        right = min(width, length - pair_column - left);
    const index_t begin = column - pair_column, end = min(begin + ${tile}, left + right);
</%def>

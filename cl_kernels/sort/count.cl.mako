## Counts the digits in each chunk; see radix.cl.mako.
##
##   tile: elements in a tile
##
## Launch a group for each chunk of each line.
<%namespace name="radix" file="radix.cl.mako"/>
${radix.definitions()}
## A signed integer's byte that only repeats the sign needs no pass, since the top byte has one.
% if dtype.kind == "i" and method == "sort":
#define FOLDED(key) ((key) ^ (-((key) >> ${8 * dtype.itemsize - 1} & 1) & ONES >> 8))
% else:
#define FOLDED(key) (key)
% endif
#define EACH_DIGIT for (int digit = item; digit < 256; digit += ${group_size})
KERNEL(${group_size}) count_digits(${radix.parameters()}
    const index_t line = (index_t)get_group_id(0) / chunks_per_row,
        chunk = (index_t)get_group_id(0) - line * chunks_per_row;
    const index_t row = line / ${ranks if method == "select" else 1};
    ${radix.this_line()}
    if (IS_SKIPPED${" || leader != line" * (method == "select")}) return;
    ## The two after the digits take what a selection leaves out, and the bits for `varying`.
    ${"local " * (group_size > 1)}int tally[258];
    const int item = get_local_id(0);
    for (int digit = item; digit < 258; digit += ${group_size}) tally[digit] = 0;
    const word_t first = FOLDED(radix_key(source[row * length], descending));
    word_t differs = 0;
    const index_t end = min((chunk + 1) * tiles_per_chunk, tiles_per_row);
    for (index_t number = chunk * tiles_per_chunk; number < end; number++) {
        global const value_t *values = source + row * length + number * ${tile};
        const int count = min((index_t)${tile}, length - number * ${tile});
% if method != "select":
        EACH_DIGIT earlier[(row * tiles_per_row + number) * 256 + digit] = tally[digit];
% endif
% if group_size == 1:
        <% words = "ulong16" if dtype.itemsize == 8 else "uint16" %>
        ${words} lanes_differ = 0;
        for (int k = 0; k < count / 16; k++) {
            const ${words} keys = radix_key16(convert_${words}(vload16(k, values)), descending);
            const int16 digits = convert_int16(digit_of16(keys, marks, digit_shift));
            lanes_differ |= FOLDED(keys) ^ first;
            ${"if (any(digits < 256)) " * (method == "select")}{
                ${" ".join(f"tally[digits.s{lane:x}]++;" for lane in range(16))}
            }
        }
        differs |= ${" | ".join(f"lanes_differ.s{lane:x}" for lane in range(16))};
        for (int k = count / 16 * 16; k < count; k++) {
            differs |= FOLDED(radix_key(values[k], descending)) ^ first;
            tally[${radix.digit("values[k]")}]++;
        }
% else:
    % for k in range(0, tile, group_size):
        const value_t value${k} = values[min(${k} + item, count - 1)];
    % endfor
        barrier(CLK_LOCAL_MEM_FENCE);
    % for k in range(0, tile, group_size):
        differs |= FOLDED(radix_key(value${k}, descending)) ^ first;
        const uint digit${k} = ${radix.digit(f"value{k}")};
        if (${k} + item < count && digit${k} < 256) atomic_inc(tally + digit${k});
    % endfor
        barrier(CLK_LOCAL_MEM_FENCE);
% endif
    }
    EACH_DIGIT counts[(line * 256 + digit) * chunks_per_row + chunk] = tally[digit];
    int bytes = 0;
    for (int k = 0; k < ${dtype.itemsize}; k++) bytes |= ((differs >> 8 * k & 255) != 0) << k;
% if group_size > 1:
    if (is_first) atomic_or(tally + 257, bytes);
    barrier(CLK_LOCAL_MEM_FENCE);
% endif
    if (is_first && item == 0) atomic_or(varying, bytes | tally[257]);
}

## Settles one byte of the key at each of a row's ranks; see radix.cl.mako. `earlier` keeps each
## rank among the keys that share the settled bytes. The last pass turns the keys into elements.
##
##   shares: whether all rows have the same ranks, which `wanted` then holds once
##
## Launch a group of one per row.
<%namespace name="radix" file="radix.cl.mako"/>
${radix.definitions()}
KERNEL(1) pick_digits(${radix.parameters(wanted="const long")}
    const index_t row = get_group_id(0);
    ## The leaders come last, since the other lines look at their keys.
    for (index_t line = (row + 1) * ${ranks} - 1; line >= row * ${ranks}; line--) {
        ${radix.this_line()}
        word_t key = known;
        if (!IS_SKIPPED) {
            const index_t rank = is_first ? wanted[line${f" % {ranks}" * shares}] : earlier[line];
            int digit = 0;
            for (int step = 128; step; step /= 2)
                if (totals[leader * 256 + digit + step] <= rank) digit += step;
            earlier[line] = rank - totals[leader * 256 + digit];
            key = (marks[0] | digit) << digit_shift | (key & (((word_t)1 << digit_shift) - 1));
        }
        <% flips = {"f": "(key & SIGN ? SIGN : ONES)", "i": "SIGN"}.get(dtype.kind, "0") %>
        found[line] = digit_shift ? key : key ^ ${flips};
    }
}

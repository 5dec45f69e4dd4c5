## Moves each element to its place by one digit, GPU form; see radix.cl.mako.
##
## A group first sorts its tile by digit in local memory, so that neighbouring items write to
## neighbouring places. It sorts tags, `digit << 16 | slot`, by four bits at a time: each item
## counts its own tags, and a scan of all the counters gives every tag's rank.
##
##   per_item, group_size: a tile has their product of elements, below 2^16
##   word: an unsigned type that holds a tag, a value or a position
##
## Launch a group per tile.
<%namespace name="radix" file="radix.cl.mako"/>
<% slots = [(k, f"({k * group_size} + item)") for k in range(per_item)] %>
${radix.definitions()}
## The gaps spread the counters that one item scans over the banks.
#define COUNTER(number) counters[(number) + ((number) >> 5)]

## Passes each slot's `<name><k>` through local memory, and writes it to its place in `to`.
<%def name="deliver(name, to)">
    barrier(CLK_LOCAL_MEM_FENCE);
% for k, slot in slots:
    staged[${slot}] = ${name}${k};
% endfor
    barrier(CLK_LOCAL_MEM_FENCE);
% for k, slot in slots:
    if (${slot} < count) {
        const index_t place = bases[tag${k} >> 16] + ${slot};
        const ${word} moved = staged[tag${k} & 0xffff];
        ${to}
    }
% endfor
</%def>
${radix.scatter(per_item * group_size)}
    local ${word} staged[${per_item * group_size}];
    ## For each item, eight words of two counters: half digits 0 to 7 low, and 8 to 15 high.
    local uint counters[${8 * group_size + group_size // 4}], partial[${2 * group_size}];
    local index_t bases[256];
    const int item = get_local_id(0);
% for k, slot in slots:
    const value_t value${k} = source[start + min(${slot}, count - 1)];
% endfor
    for (int digit = item; digit < 256; digit += ${group_size})
        bases[digit] = ${radix.destination()};
    ## Slots beyond the row's end take the greatest digit, and so stay last.
% for k, slot in slots:
    staged[${slot}] = (${slot} < count ? ${radix.digit(f"value{k}")} : 255) << 16 | ${slot};
% endfor
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int shift = 16; shift < 24; shift += 4) {
% for pair in range(8):
        COUNTER(${pair * group_size} + item) = 0;
% endfor
        ## A tag's top byte keeps its rank among the item's own tags of the same half digit.
% for k in range(per_item):
        uint own${k} = staged[item * ${per_item} + ${k}];
        {
            const int counter = (own${k} >> shift & 7) * ${group_size} + item,
                side = (own${k} >> shift & 8) * 2;
            const uint seen = COUNTER(counter);
            COUNTER(counter) = seen + (1u << side);
            own${k} |= seen >> side << 24;
        }
% endfor
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint sum = ${" + ".join(f"COUNTER(item * 8 + {pair})" for pair in range(8))};
        ${radix.group_scan("uint", group_size)}
        uint next = before + (total << 16);
% for pair in range(8):
        {
            const uint seen = COUNTER(item * 8 + ${pair});
            COUNTER(item * 8 + ${pair}) = next;
            next += seen;
        }
% endfor
        barrier(CLK_LOCAL_MEM_FENCE);
% for k in range(per_item):
        {
            const int counter = (own${k} >> shift & 7) * ${group_size} + item,
                side = (own${k} >> shift & 8) * 2;
            staged[(COUNTER(counter) >> side & 0xffff) + (own${k} >> 24)] = own${k} & 0xffffff;
        }
% endfor
        barrier(CLK_LOCAL_MEM_FENCE);
    }

% for k, slot in slots:
    const uint tag${k} = staged[${slot}];
    if (${slot} == 0 || staged[${slot} - 1] >> 16 != tag${k} >> 16) bases[tag${k} >> 16] -= ${slot};
% endfor
    <%
        write_value = "if (!is_last) " * positions + "target[place] = moved;"
        write_position = (
            "if (is_last) ((global long *)target_positions)[place] = moved; "
            "else target_positions[place] = moved;"
        )
    %>
    ${deliver("value", write_value)}
% if positions:
    % for k, slot in slots:
    const index_t position${k} =
        is_first ? column + ${slot} : source_positions[start + min(${slot}, count - 1)];
    % endfor
    ${deliver("position", write_position)}
% endif
}

## A binary image as words of 32 bits. Each row starts a new word, and its first pixel is the lowest
## bit. A run is a stretch of set bits in a row; the runs are numbered in C order.

<%def name="parameters(written, read)" filter="trim">
% for name in written.split():
    ${memory.parameter(name, "", "restrict")},
% endfor
% for name in read.split():
    ${memory.parameter(name, "const", "restrict")},
% endfor
    index_t words, index_t row_words, index_t width
</%def>

## Goes over an item's `span` words. Each is in a `row`, and starts at a `column`.
<%def name="each(span)">
    const index_t first = get_global_id(0) * ${span}, end = min(first + ${span}, words);
    index_t row = first / row_words, column = (first - row * row_words) * 32;
    for (index_t word = first; word < end; word++) {
        ${caller.body()}
        if ((column += 32) >= width) column = 0, row++;
    }
</%def>

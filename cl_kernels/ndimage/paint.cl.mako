## Gives each pixel of a contiguous int32 image the label of its run, or 0 if it is in none.
##
##   is_cpu: whether an item takes `span` whole words, or a pixel in each of `span` words
##   group_size, span
<%namespace name="packed" file="words.cl.mako"/>
KERNEL(${group_size}) paint(
    ${packed.parameters("image", "ends bits starts labels")}, uindex_t row_magic, int row_shift)
{
    ${memory.pointers(image="int", ends="int", labels="int", bits="uint", starts="uint")}
% if is_cpu:
<%packed:each span="${span}">
        global int *pixels = image + (row * width + column);
        const uint set = bits[word], heads = starts[word];
        const int valid = min(width - column, (index_t)32), count = popcount(heads);
        int run = ends[word] - count;
        if (valid == 32 && count + (set & ~heads & 1) <= 1) {
            const int16 label = labels[run + count];
            const uint16 lanes = (uint16)(${", ".join(str(1 << lane) for lane in range(16))});
            vstore16(label & (set & lanes) != 0, 0, pixels);
            vstore16(label & (set >> 16 & lanes) != 0, 1, pixels);
        } else {
            for (int bit = 0; bit < valid; bit++) {
                run += heads >> bit & 1;
                pixels[bit] = labels[run & -(set >> bit & 1)];
            }
        }
</%packed:each>
% else:
    const index_t first = (index_t)get_group_id(0) * ${group_size * span} + get_local_id(0);
    ## All loads come before the first store, so that they overlap.
    int found[${span}];
    #pragma unroll
    for (int turn = 0; turn < ${span}; turn++) {
        const index_t slot = first + turn * ${group_size}, word = min(slot >> 5, words - 1);
        const int bit = slot & 31, run = ends[word] - popcount(starts[word] >> bit >> 1);
        found[turn] = labels[bits[word] >> bit & 1 ? run : 0];
    }
    #pragma unroll
    for (int turn = 0; turn < ${span}; turn++) {
        const index_t slot = first + turn * ${group_size};
        const index_t row = quotient(slot >> 5, row_magic, row_shift);
        const index_t column = slot - row * row_words * 32;
        if (slot >> 5 < words && column < width) image[row * width + column] = found[turn];
    }
% endif
}

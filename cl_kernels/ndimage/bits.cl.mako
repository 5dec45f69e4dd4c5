## Packs a contiguous image of bytes into words, and describes each word.
##
##   finds:  "runs": bits are set for bytes other than 0. `starts` has those that start a run, and
##           `counts` their number. Unless `joins_row`, each pixel is a run.
##           "zeros": bits are set for zeros. `lasts` and `firsts` have the columns of a word's last
##           and first, or else -1 and INT_MAX.
##   group_size, span: launch an item for every `span` words
<%namespace name="packed" file="words.cl.mako"/>
<% described = "starts counts" if finds == "runs" else "lasts firsts" %>
## A bit for each of eight bytes that is not 0.
INLINE uint bits_of(ulong bytes)
{
    const ulong low = 0x7f7f7f7f7f7f7f7f, flags = ((bytes & low) + low | bytes) & ~low;
    return flags * 0x0002040810204081 >> 56;
}

KERNEL(${group_size}) pack_bits(
    ${packed.parameters(f"bits {described}", "image")}, int joins_row)
{
    ${memory.pointers(**dict.fromkeys(["bits", *described.split()], "uint"), image="uchar")}
<%packed:each span="${span}">
        global const uchar *bytes = image + (row * width + column);
        const int valid = min(width - column, (index_t)32);
        uint set = 0;
        if (valid == 32)
            for (int k = 0; k < 4; k++) set |= bits_of(as_ulong(vload8(k, bytes))) << 8 * k;
        else
            for (int k = 0; k < valid; k++) set |= (uint)(bytes[k] != 0) << k;
% if finds == "runs":
        const uint heads = joins_row ? set & ~(set << 1 | (column && bytes[-1])) : set;
        starts[word] = heads;
        counts[word] = popcount(heads);
% else:
        set ^= ~0u >> (32 - valid);
        lasts[word] = set ? column + 31 - clz(set) : -1;
        firsts[word] = set ? column + 31 - clz(set & -set) : INT_MAX;
% endif
        bits[word] = set;
</%packed:each>
}

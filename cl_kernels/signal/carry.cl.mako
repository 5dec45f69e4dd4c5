## A step of the scan that carries a filter's state along its rows:
## out[row] = states[row] + power @ earlier[row - distance], within each line of `chunks` rows.
##
## Near the unit circle a power's large entries cancel, so a number here is the sum of two words.
## A tensor has all its high words, then all its low ones. The states' are read only if `has_low`.
##
##   dtype: a real one
##   group_size
##
## A state has `size` numbers, and `power` is by columns. Launch an item for each of `count`.
<%
    t = lib.type(dtype)
    lost = lib.helper("compensated", "sum_error", t)
%>
KERNEL(${group_size}) carry(
    ${memory.parameter("out", "")}, ${memory.parameter("states")},
    ${memory.parameter("earlier")}, ${memory.parameter("power")},
    index_t count, index_t chunks, index_t distance, int size, int has_low)
{
    ${memory.pointers(out=t, states=t, earlier=t, power=t)}
    const index_t own = get_global_id(0), row = own / size;
    if (own >= count) return;
    ${t} high = states[own], low = has_low ? states[count + own] : 0;
    if (row % chunks >= distance)
        for (int k = 0; k < size; k++) {
            const index_t at = (row - distance) * size + k, entry = k * size + own - row * size;
            const ${t} p = power[entry], s = earlier[at], product = p * s, sum = high + product;
            low += ${lost}(high, product, sum) + fma(p, s, -product)
                + (power[size * size + entry] * s + (has_low ? p * earlier[count + at] : 0));
            high = sum;
        }
    out[own] = high + low;
    out[count + own] = ${lost}(high, low, high + low);
}

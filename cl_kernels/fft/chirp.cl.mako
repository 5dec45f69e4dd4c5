## Bluestein's filter: exp(i pi k^2 / period) for |k| < period, wrapped around `length` elements.
##
##   dtype, group_size
##
## `fine` has the roots of 2 * period. Launch an item for each element.
<% t = lib.type(dtype) %>
KERNEL(${group_size}) fft_chirp(
    ${memory.parameter("out", "")}, ${memory.parameter("fine")},
    index_t length, index_t period, int fine_shift)
{
    ${memory.pointers(out=t, fine=t)}
    const index_t at = get_global_id(0);
    if (at >= length) return;
    const ulong k = min(at, length - at), turn = 2 * (ulong)period;
    ## k^2 modulo a turn, in two parts that cannot overflow.
    const ulong power = (((k * (k >> 20) % turn) << 20) + k * (k & 0xfffff)) % turn;
    const ${t} z = ${lib.helper("fourier", "root", t)}(fine, fine_shift, power);
    out[at] = k < period ? (${t.stored})(z.re, -z.im) : (${t.stored})(0);
}

## Bodies of the comparisons, tests and bit operations on a, b and c. All take vectors too.

## Complex numbers are ordered by real part, then imaginary part.
<%def name="compare(t, other, sign)">
% if t.kind == "c" and sign in ("==", "!="):
    <% join = "&&" if sign == "==" else "||" %>
    return ${values.truth(t, f"(a.re {sign} b.re) {join} (a.im {sign} b.im)")};
% elif t.kind == "c":
    <%
        by_real = f"(a.re {sign[0]} b.re) && (a.im == a.im) && (b.im == b.im)"
        by_imaginary = f"(a.re == b.re) && (a.im {sign} b.im)"
    %>
    return ${values.truth(t, f"({by_real}) || ({by_imaginary})")};
% elif t.kind != other.kind:
    ## int64 against uint64: a negative one decides alone.
    <%
        if t.kind == "i":
            signed, stand_in = "a", f"({t.mask})(-1) {sign} ({t.mask})0"
        else:
            signed, stand_in = "b", f"({t.mask})0 {sign} ({t.mask})(-1)"
        as_unsigned = f"as_{t.unsigned}(a) {sign} as_{t.unsigned}(b)"
    %>
    return ${values.truth(t, f"{signed} < 0L ? {stand_in} : {as_unsigned}")};
% else:
    return ${values.truth(t, f"a {sign} b")};
% endif
</%def>

<%def name="equal(t, other)">${compare(t, other, "==")}</%def>
<%def name="not_equal(t, other)">${compare(t, other, "!=")}</%def>
<%def name="less(t, other)">${compare(t, other, "<")}</%def>
<%def name="less_equal(t, other)">${compare(t, other, "<=")}</%def>
<%def name="greater(t, other)">${compare(t, other, ">")}</%def>
<%def name="greater_equal(t, other)">${compare(t, other, ">=")}</%def>

## `test` is about {0}; `join` combines the tests of a complex number's parts.
<%def name="classify(t, test, join, for_integers)">
% if t.kind == "c":
    return ${values.truth(t, f"({test.format('a.re')}) {join} ({test.format('a.im')})")};
% elif t.kind == "f":
    return ${values.truth(t, test.format("a"))};
% else:
    return (${t.truth})${for_integers};
% endif
</%def>

<%def name="isnan(t)">${classify(t, "{0} != {0}", "||", 0)}</%def>
<%def name="isinf(t)">${classify(t, "fabs({0}) == INFINITY", "||", 0)}</%def>
<%def name="isfinite(t)">${classify(t, "fabs({0}) < INFINITY", "&&", 1)}</%def>
<%def name="signbit(t)">return ${values.truth(t, f"as_{t.mask}(a) < 0")};</%def>

<%def name="as_bool(t, value)" filter="trim">
${value if t.kind == "b" else f"{lib.op('cast', t, result=t.truth)}({value})"}
</%def>

<%def name="logical_and(t, other)">return ${as_bool(t, "a")} & ${as_bool(other, "b")};</%def>
<%def name="logical_or(t, other)">return ${as_bool(t, "a")} | ${as_bool(other, "b")};</%def>
<%def name="logical_xor(t, other)">return ${as_bool(t, "a")} ^ ${as_bool(other, "b")};</%def>
<%def name="logical_not(t)">return ${as_bool(t, "a")} ^ (uchar)1;</%def>

<%def name="bitwise_and(t, _)">return a & b;</%def>
<%def name="bitwise_or(t, _)">return a | b;</%def>
<%def name="bitwise_xor(t, _)">return a ^ b;</%def>
<%def name="bitwise_invert(t)">return ${"a ^ (uchar)1" if t.kind == "b" else "~a"};</%def>

## OpenCL masks a shift's count; NumPy shifts everything out.
<%def name="bitwise_left_shift(t, _)">
    const ${t.unsigned} count = as_${t.unsigned}(b), shifted = as_${t.unsigned}(a) << count;
    return count < (${t.unsigned})${t.bits} ? as_${t}(shifted) : (${t})0;
</%def>

<%def name="bitwise_right_shift(t, _)">
    const ${t} emptied = ${f"a >> ({t}){t.bits - 1}" if t.kind == "i" else 0}, shifted = a >> b;
    return as_${t.unsigned}(b) < (${t.unsigned})${t.bits} ? shifted : emptied;
</%def>

<%def name="bitwise_count(t)">
    const ${t} size = ${lib.op("abs", t)}(a);
    return ${values.convert(t.of(dtypes.uint8), "popcount(size)")};
</%def>

<%def name="where(condition, t, _)">
    const ${t.mask} chosen = ${"a" if t.lanes == 1 else f"-convert_{t.mask}(a)"};
% if t.kind == "c":
    return make_${t}(chosen ? b.re : c.re, chosen ? b.im : c.im);
% else:
    return chosen ? b : c;
% endif
</%def>

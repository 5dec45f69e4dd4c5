## Conversions between dtypes, as NumPy's `astype` does them.

<%def name="cast(source, t)">
% if t.kind == "b":
    <%
        zero = f"({source.real})0"
        nonzero = f"(a.re != {zero}) || (a.im != {zero})" if source.kind == "c" else f"a != {zero}"
    %>
    return ${values.truth(t, nonzero)};
% elif t.kind == "c" and source.kind == "c":
    return make_${t}(${values.convert(t.real, "a.re")}, ${values.convert(t.real, "a.im")});
% elif t.kind == "c":
    <% hidden_zero = "(int)get_work_dim() >> 2" if lib.quirks.complex_products_fail else 0 %>
    return make_${t}(${values.convert(t.real, "a")}, ${hidden_zero});
% elif source.kind == "c":
    return ${lib.op("cast", source.real, result=t)}(a.re);
% elif t.is_half and source.word == "double":
    ## Rounding to float first would round twice.
    return ${lib.helper("memory", "round_to_half", t, "double")}(a);
% elif t.is_half:
    return ${lib.helper("memory", "round_to_half", t, "float")}(${values.convert(t, "a")});
% elif source.kind == "f" and t.dtype == dtypes.uint64:
    <% signed = t.of(dtypes.int64) %>
    const ${t.mask} is_negative = ${values.convert(signed, f"a < ({source})0")};
    return is_negative ? as_${t}(${values.convert(signed, "a")}) : ${values.convert(t, "a")};
% elif source.kind == "f" and t.kind in "iu" and t.word not in ("int", "long"):
    ## Through a wider signed type, so that -1.0 wraps to 255 on every device.
    <% wide = t.of(dtypes.int64 if t.bits == 32 else dtypes.int32) %>
    return ${values.convert(t, capture(values.convert, wide, "a"))};
% elif source.word == "int" and t.word in ("long", "ulong") and lib.quirks.widened_comparisons_fail:
    ## From its two halves, so that the compiler sees no widening.
    return as_${t}(upsample(a >> 31, as_${source.unsigned}(a)));
% else:
    return ${values.convert(t, "a")};
% endif
</%def>

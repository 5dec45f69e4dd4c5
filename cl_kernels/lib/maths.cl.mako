## Bodies of the real maths functions on a and b. All take vectors too.
## A function that has no def here is OpenCL's own.

<%def name="of_angle(t, function)">
% if t.lanes > 1 and lib.quirks.mixed_angles_fail:
    <% large = f"!(fabs(a) < ({t})10)" %>
    if (any(${large})) return ${large} ? ${function}(a) : ${function}(${large} ? (${t})0 : a);
% endif
    return ${function}(a);
</%def>

<%def name="sin(t)">${of_angle(t, "sin")}</%def>
<%def name="cos(t)">${of_angle(t, "cos")}</%def>
<%def name="tan(t)">${of_angle(t, "tan")}</%def>
<%def name="deg2rad(t)">return a * 0.017453292519943295${"f" * (t.word == "float")};</%def>
<%def name="rad2deg(t)">return a * 57.29577951308232${"f" * (t.word == "float")};</%def>

<%def name="logaddexp(t, _)">
    ## Equal infinities would subtract to NaN.
    const ${t} gap = a == b ? (${t})0 : fabs(a - b);
    return (a > b ? a : b) + ${lib.op("log1p", t)}(${lib.op("exp", t)}(-gap));
</%def>

<%def name="logaddexp2(t, _)">
    const ${t} gap = a == b ? (${t})0 : fabs(a - b);
    const ${t} natural = ${lib.op("log1p", t)}(${lib.op("exp2", t)}(-gap));
    return (a > b ? a : b) + natural * 1.4426950408889634${"f" * (t.word == "float")};
</%def>

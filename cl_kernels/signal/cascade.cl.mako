## What both forms of a recursive filter share: the parameters, and one step in time.
##
## A line is cut into `chunks` rows of `length` samples, which are filtered side by side. A line's
## first row starts from its state in `first`. The others start from rest if `is_from_rest`, and
## else from the state that `carried` has for the row before. A draft writes no sample, and gives
## `ends` each row's last state. Otherwise `ends` gets each line's last state.
##
##   dtype:         of all the tensors
##   stages, order: a cascade of so many filters, each in transposed direct form II
##
## `coefficients` has b[0] ... b[order], -a[1] ... -a[order] for each stage.
<%! READ = ["x", "coefficients", "first", "carried"] %>

<%def name="parameters()" filter="trim">
    ${memory.parameter("out", "")}, ${memory.parameter("ends", "")},
% for name in READ:
    ${memory.parameter(name)},
% endfor
    index_t rows, index_t chunks, index_t length, index_t x_pitch, index_t out_pitch,
    int is_draft, int is_from_rest
</%def>

## Declares the pointers, and the coefficients tap0, tap1, ... in every lane of `t`.
<%def name="opening(t)" filter="trim">
    ${memory.pointers(out=t, ends=t, **dict.fromkeys(READ, t))}
% for k in range(stages * (2 * order + 1)):
    const ${t} tap${k} = ${lib.helper("memory", "spread", t)}(coefficients[${k}]);
% endfor
</%def>

<%def name="start(row, pitch)" filter="trim">
${row} / chunks * ${pitch} + ${row} % chunks * length
</%def>

## Element `k` of the state that `row` starts from, as it is stored.
<%def name="first_state(row, k)" filter="trim">
${row} % chunks == 0 ? first[${row} / chunks * ${stages * order} + ${k}]
            : is_from_rest ? (${lib.type(dtype).stored})(0)
            : carried[(${row} - 1) * ${stages * order} + ${k}]
</%def>

<%def name="has_end(row)" filter="trim">
${row} < rows && (is_draft || ${row} % chunks == chunks - 1)
</%def>

<%def name="end(row)" filter="trim">
(ends + (is_draft ? ${row} : ${row} / chunks) * ${stages * order})
</%def>

## Replaces `sample` with the filter's output, and advances the state z0, z1, ...
## If it `rereads` each coefficient where it is used, they take no registers from the state.
<%def name="advance(t, rereads=False)" filter="trim">
<%
    mad, zero = lib.op("multiply_add", t, t, t), lib.helper("values", "zero", t) + "()"

    def tap(k):
        stored = f"((volatile global const {t.stored} *)coefficients)[{k}]"
        return f"{lib.helper('memory', 'spread', t)}({stored})" if rereads else f"tap{k}"
%>
% for stage in range(stages):
<% b, z = stage * (2 * order + 1), stage * order %>
            {
                const ${t} y = ${mad}(${tap(b)}, sample, z${z});
    % for k in range(1, order + 1):
                z${z + k - 1} = ${mad}(${tap(b + order + k)}, y,
                    ${mad}(${tap(b + k)}, sample, ${f"z{z + k}" if k < order else zero}));
    % endfor
                sample = y;
            }
% endfor
</%def>

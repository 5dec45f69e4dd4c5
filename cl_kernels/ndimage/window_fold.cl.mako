## The weighted sum of each window, or its greatest key. See window_tiles.cl.mako.
##
##   has_weights: for keys, a weight is a height, which is added to the element
##   blocks, packs: an item folds `packs` vectors at once, at most `blocks` times
##
## Unless `mirror_sign` is 0, a tap of doubles stands also for the one at `reach` minus its offset.
<%namespace name="tiles" file="window_tiles.cl.mako"/>
<%
    t, gap = lib.type(held, lanes), group_size * lanes
    weight_t = lib.type(source if held.kind == "u" else held, lanes)
    spread = lib.helper("memory", "spread", weight_t)
%>
KERNEL(${group_size}) window_fold(${tiles.parameters()}, int mirror_sign, int reach)
{
    ${tiles.begin()}
    ${memory.pointers(weights=weight_t)}
    ${t} kept[${blocks * packs}];
    for (int piece = 0; piece < pieces; piece++) {
        ${tiles.stage("piece")}
        for (int block = 0; block < ${blocks}; block++) {
            const int own = block * ${packs * gap} + item * ${lanes};
            if (block && own >= span) break;
% for pack in range(packs):
            ${t} total${pack} = ${lib.helper("values", "zero", t)}();
            if (piece) total${pack} = kept[block * ${packs} + ${pack}];
% endfor
% for is_mirrored in (True, False) if t.word == "double" else (False,):
            ${"if (mirror_sign)" if is_mirrored else "else" if t.word == "double" else ""}
            ${tiles.each_tap()} {
                const int at = own + offsets[tap], mirrored = own + reach - offsets[tap];
    % if has_weights:
                const ${weight_t} weight = ${spread}(weights[tap]);
    % endif
    % for pack in range(packs):
                {
                    ${t} a = ${tiles.read(f"at + {pack * gap}")};
        % if is_mirrored:
                    a += (double)mirror_sign * ${tiles.read(f"mirrored + {pack * gap}")};
        % endif
        % if t.kind != "u":
                    total${pack} = ${lib.helper("folds", "weighted", t)}(total${pack}, a, weight);
        % else:
            % if has_weights:
                    <% element = lib.helper("folds", "finished", t, source) + "(a, adjustment)" %>
                    a = ${tiles.entered(lanes, f"{element} + weight")};
            % endif
                    total${pack} = max(total${pack}, a);
        % endif
                }
    % endfor
            }
% endfor
% for pack in range(packs):
            kept[block * ${packs} + ${pack}] = total${pack};
% endfor
        }
    }
    #pragma unroll${" 1" * (blocks > 1)}
    for (int number = 0; number < ${blocks * packs}; number++) {
        const int place = number * ${gap} + item * ${lanes};
        ${tiles.write("kept[number]")}
    }
}

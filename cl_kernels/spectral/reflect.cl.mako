## Applies the reflectors `first` to `last` to the lines of `target` from `first_line` on; see
## lines.cl.mako. With `is_adjoint` that is Q^H, else Q. Reflector k has its pivot at k + `shift`.
##
## Launch a group for every CREWS lines of each matrix: `groups` per matrix.
<%namespace name="lines" file="lines.cl.mako"/>
<% t = lib.type(team.dtype) %>
${lines.vocabulary(team)}
${lines.reflectors(team)}
KERNEL(GROUP) reflect(
    ${memory.parameter("target", "")}, ${memory.parameter("vectors")}, ${memory.parameter("taus")},
    int first, int last, int first_line, int target_count, int vector_count, int tau_count,
    int pitch, int shift, int is_adjoint, int groups)
{
    ${memory.pointers(target=t, vectors=t, taus=t)}
    PARTIAL_SUMS(partial);
    const long matrix = get_group_id(0) / groups;
    const int line = first_line + (get_group_id(0) - matrix * groups) * CREWS + OWN_CREW;
    target += (matrix * target_count + line) * pitch;
    const int length = line < target_count ? pitch : 0, earliest = first + shift;
    <%lines:reflect_line team="${team}" line="target" length="length" earliest="earliest"
        turns="for (int turn = first; turn != last; turn++)">
        const int step = is_adjoint ? turn : first + last - 1 - turn, pivot = step + shift;
        global const stored *v = vectors + (matrix * vector_count + step) * pitch;
        const scalar given = get(taus + (matrix * tau_count + step)),
            tau = is_adjoint ? conjugate(given) : given;
    </%lines:reflect_line>
}

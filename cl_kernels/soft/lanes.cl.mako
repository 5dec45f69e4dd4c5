## The vector form of a routine, which calls it for each lane. A predicate gives -1 for true.
##
##   routine: its name, and the scalar types of its result and parameters
##   lanes
<%
    is_predicate = routine.result == "bool"
    word = {"bool": "long", "f64": "ulong"}
    result, *types = (f"{word.get(t, t)}{lanes}" for t in (routine.result, *routine.parameters))
    names = "abc"[: len(types)]
%>
## Only a CPU's kernels have wide vectors. Inlining all their lanes would compile slowly.
${"F64_INLINE" if lanes <= 4 else "F64_CALLED"} ${result} ${routine.name}_x${lanes}(
    ${", ".join(f"{t} {name}" for t, name in zip(types, names))})
{
    ${result} result;
% for lane in range(lanes):
<% call = f"{routine.name}({', '.join(f'{name}.s{lane:x}' for name in names)})" %>\
    result.s${f"{lane:x}"} = ${call}${" ? -1l : 0l" * is_predicate};
% endfor
    return result;
}

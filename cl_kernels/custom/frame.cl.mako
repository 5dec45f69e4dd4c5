## The frame around a user's template: see `pt.Kernel`.
##
##   name, arguments: the kernel's name, and an Argument for each of its parameters
##   body, preamble:  the user's templates
##   parameters:      their own variables, each as (name, value, type)
##   group_size
##   is_looping:      whether the body runs for each `i` below `size`, or once per work item
<%
    variables = {key: value for key, value, _ in parameters}
    variables |= {x.name: x for x in arguments}
    variables |= {"lib": lib, "group_size": group_size}
    tensors = [x for x in arguments if x.ndim is not None]
    for x in arguments:
        lib.type(x.dtype)
%>
#define FROM(template, line)
${preamble.render(**variables)}
KERNEL(${group_size}) user_${name}(
% for x in tensors:
    ${memory.parameter(x.name, "" if x.is_output else "const")},
% endfor
% for x in arguments:
    % if x.ndim is None:
    ${x.type.stored} ${x.name}_stored,
    % endif
% endfor
% for x in tensors:
    % for extent, stride in zip(x.shape, x.strides):
    index_t ${extent}, index_t ${stride},
    % endfor
% endfor
    index_t size)
{
% for x in arguments:
    % if x.ndim is None:
    const ${x.type} ${x.name} = ${lib.helper("memory", "spread", x.type)}(${x.name}_stored);
    % else:
    ${memory.pointer(x.name, x.type)}
    % endif
% endfor
% if is_looping:
    for (uindex_t next_i = get_global_id(0); next_i < size; next_i += get_global_size(0)) {
        const index_t i = next_i;
${body.render(**variables)}
    }
% else:
    ## Local memory can be declared only in a kernel's outermost block.
    const index_t i = get_global_id(0);
${body.render(**variables)}
% endif
}

## The geometry that im2col and col2im share. `image` is (N, C, *spatial) and `columns` is
## (N, C, *taps, *positions). On each spatial axis,
##
##     pixel = position * step - padding + tap * dilation
<%def name="parameters(axes)" filter="trim">
% for axis in range(axes):
    index_t pixels${axis}, index_t positions${axis}, int taps${axis},
    index_t step${axis}, index_t padding${axis}, index_t dilation${axis},
    index_t pixel_stride${axis}, index_t position_stride${axis}, index_t tap_stride${axis},
% endfor
    index_t units, index_t blocks
</%def>

## Opens a loop over the units of work of this item, however few groups there are.
<%def name="each_unit(group_size, units_per_item)" filter="trim">
    for (uindex_t block = get_group_id(0); block < blocks; block += get_num_groups(0))
    for (index_t unit = (block * ${group_size} + get_local_id(0)) * ${units_per_item},
         end = min(units, unit + ${units_per_item}); unit < end; unit++)
</%def>

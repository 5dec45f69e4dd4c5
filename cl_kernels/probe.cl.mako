## Shows that a device can build, link and run a kernel. Launch one work item, on 16 floats.
##   number: what it adds to each.
KERNEL(1) probe(global float *values)
{
    ## A compiler that misjudges its processor can fail on the widest vectors alone.
    vstore16(vload16(0, values) + ${number}.0f, 0, values);
}

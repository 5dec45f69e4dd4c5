## Shows that a device can build, link and run a kernel. Launch one work item.
##   number: what it writes.
KERNEL(1) probe(global int *result)
{
    *result = ${number};
}

"""The benchmark's rows, a module per family. Each has `workloads_for(device)`."""

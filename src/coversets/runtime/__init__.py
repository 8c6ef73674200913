"""Running work: threads, processes, a cluster, progress and compilation."""

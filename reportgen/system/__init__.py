"""What the package needs of the operating system: processes, time limits, standard streams and digests."""

"""What the services share: sequence input, shards, k-mer kernels, stages and errors."""

"""Each module adds commands to the group. They import what they need when called, so that help is instant."""

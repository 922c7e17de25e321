"""The HTTP routes. They only translate: the rules are in the modules above."""

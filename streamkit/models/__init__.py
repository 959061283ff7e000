"""Learners together with their preprocessor, as the commands save them."""

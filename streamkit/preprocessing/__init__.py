"""From cells to features: the roles of columns, their encoding and their scale."""

"""`run`: answering each row, with checkpoints from which a later run goes on."""

"""Rules in real-valued logic: readable, editable and learnable."""
